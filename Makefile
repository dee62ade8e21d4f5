PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --dist loadfile

# These run with Numba's bounds checks on. The rest run the code as users get it.
KERNEL_TESTS := $(addprefix tests/,advice auditing dynamic_programming engine evaluation guidance learners problems runs storage)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/headstart compare Taxi-v4 --advice examples/taxi_advice.csv --steps 10000

test: lint
	NUMBA_BOUNDSCHECK=1 $(PYTEST) $(KERNEL_TESTS)
	$(PYTEST) $(addprefix --ignore=,$(KERNEL_TESTS))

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
