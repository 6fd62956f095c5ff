"""Learn normal, score rows, raise alarms and name the sensor to check."""
