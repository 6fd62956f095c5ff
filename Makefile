# Each target does its own set-up, in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)/oldest

.PHONY: demo test oldest upstream lint docs locale bench install-check

demo: $(VENV)/.base
	$(BIN)/eigenlens demo

test: $(VENV)/.test
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The tests, with the oldest versions that pyproject.toml allows.
oldest: | $(BIN)/python
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear -p $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install -q -p $(OLDEST) --resolution lowest-direct -e '.[mqtt,opcua,formats,onnx,dask]'
	$(BIN)/uv pip install -q -p $(OLDEST) -e '.[test]'
	SCIPY_ARRAY_API=1 $(OLDEST)/bin/pytest -W ignore::DeprecationWarning $(ARGS)

# scikit-learn's own tests, run against eigenlens.decomposition.
upstream: $(VENV)/.test
	$(BIN)/python -m tests.decomposition.upstream

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a searchable site, in site/. A broken link or docstring fails the build.
docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

# Update the Chinese catalogue from the source, compile it, and list what it lacks.
locale: $(VENV)/.test
	$(BIN)/python -m tools.catalogue

# These two peers pin old versions of scikit-learn and SciPy that they do not need.
bench: $(VENV)/.bench
	$(BIN)/pip install -q --no-deps robpy process-improve==0.9.92
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

install-check: $(VENV)/.lint
	PYTHON=$(abspath $(BIN))/python bash .ci/install-check

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[serve,$*]'
	touch $@
