# Needs Python 3.11 or later; name another interpreter with `make run PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NEWEST ?= 3.14
PYTEST := $(BIN)/python -m pytest -q

# Notebooks run on this environment's kernel, even if the user has another called python3.
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: run test lint generic-kernel versions book lab bench reproduce notebooks

# Select features on a bundled data set. Pass papermill's options as ARGS="-p seed 1".
run: $(VENV)/.has-notebooks
	@mkdir -p output
	@echo "Selecting features. The first run also compiles the k-NN kernel."
	@$(BIN)/papermill notebooks/select_features.ipynb output/select_features.ipynb \
		--log-level ERROR --no-progress-bar --stdout-file /dev/stderr -p output_dir output $(ARGS)
	@echo; cat output/summary.txt; echo; echo "Report: output/report.html"

# Two workers have a core each, so libraries get one thread.
test: export OMP_NUM_THREADS := 1
test: export OPENBLAS_NUM_THREADS := 1
test: $(VENV)/.has-dev
	@touch $(VENV)/.has-book # the dev extra includes it
	$(MAKE) --no-print-directory -j 2 generic-kernel lint book
	$(PYTEST) -n 2 --dist worksteal -m "not browser"
	$(PYTEST) -n 2 --dist loadfile --nbval --nbval-current-env \
		--nbval-sanitize-with tests/nbval.cfg $(wildcard notebooks/*.ipynb notebooks/*/*.ipynb)
	$(PYTEST) -n 2 -m browser tests/browser

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The kernel must be exact without this processor's vector instructions too.
generic-kernel: $(VENV)/.has-dev
	NUMBA_CPU_NAME=generic $(PYTEST) tests/fitness/test_knn*.py

# Both packages' tests at the lowest declared versions, and on the newest Python that numba serves.
versions: $(VENV)/.has-dev
	$(call tests_with,lowest,3.11,lowest-direct)
	$(call tests_with,newest,$(NEWEST),highest)

define tests_with
$(BIN)/uv venv --quiet --clear --python $(2) .venv-$(1)
$(BIN)/uv pip install --quiet --python .venv-$(1) --resolution $(3) -e ".[test]"
OMP_NUM_THREADS=1 .venv-$(1)/bin/python -m pytest -q -n 2 -m "not notebook" --ignore tests/browser
endef

book: $(VENV)/.has-book
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet

# Trusted notebooks show working figures before any cell has run.
lab: $(VENV)/.has-lab
	$(BIN)/jupyter-trust $(wildcard notebooks/*.ipynb notebooks/*/*.ipynb) > /dev/null
	$(BIN)/jupyter-lab $(ARGS)

bench: $(VENV)/.has-notebooks
	$(BIN)/python notebooks/experiments/benchmark/run.py $(ARGS)

# Repeat every stored run from nothing. It downloads the data sets, and takes hours.
reproduce: $(VENV)/.has-notebooks
	$(BIN)/python -m swarmbook.reproduce --folder output/reproduce $(ARGS)

notebooks: $(VENV)/.has-notebooks
	$(BIN)/python notebooks/refresh.py

# Install the package with one of its extras.
$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[$*]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "swarmfs needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
