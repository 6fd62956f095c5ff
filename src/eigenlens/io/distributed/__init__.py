"""Tables on Dask and Spark."""
