PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest

# These run with Numba's bounds checks on, and less optimising, which compiles sooner.
KERNEL_TESTS := $(addprefix tests/,advice approximation auditing dynamic_programming engine evaluation guidance learners problems refining runs storage)

.PHONY: demo test test-kernels test-rest test-lowest lint

demo: .venv/installed
	$(BIN)/headstart refine examples/battery.py:problem --advice examples/battery_rules.csv --steps 40000

# The halves run side by side, as two workers on one half would each compile the same code.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q src
	$(MAKE) --jobs 2 lint test-kernels test-rest

# Tuning for one processor can add half to the time that compiling takes.
test-kernels test-rest: export NUMBA_CPU_NAME := generic

test-kernels: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 $(BIN)/pytest --quiet $(KERNEL_TESTS)

test-rest: .venv/installed-dev
	$(BIN)/pytest --quiet $(addprefix --ignore=,$(KERNEL_TESTS))

# The README's Python, with each dependency at its lowest declared version that has a wheel for this Python.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv pytest hypothesis
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: --editable .
	$(LOWEST)/bin/pytest "tests/test_manual.py::test_python_in_page_runs[README.md]"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
