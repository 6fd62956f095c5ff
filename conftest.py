"""What holds for the doctests as well as the tests."""

import os
from importlib.util import find_spec

os.environ["EIGENLENS_LANG"] = "en"  # whatever the machine speaks

# Looking for doctests imports every module, and one needs an extra to be imported.
collect_ignore = [] if find_spec("dask") else ["src/eigenlens/io/distributed/dask.py"]
