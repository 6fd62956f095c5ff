"""Readings that come tag by tag: over HTTP, from an MQTT broker or from an OPC UA server."""
