"""`analyze`: the whole flow from a table to a report and a model."""
