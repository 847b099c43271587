PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, and each would compile Headbound afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/installed-product
	$(BIN)/headbound demo

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter product,$*),,[$*])'
	@touch $@
