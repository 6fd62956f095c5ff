"""Looking for doctests imports every module, and one needs an extra to be imported."""

from importlib.util import find_spec

collect_ignore = [] if find_spec("dask") else ["src/eigenlens/io/distributed/dask.py"]
