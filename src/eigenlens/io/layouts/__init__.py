"""Tables that are not laid out as one row an observation and one column a variable."""
