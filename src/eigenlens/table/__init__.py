"""Tables with named columns, and the one way from any input to rows."""
