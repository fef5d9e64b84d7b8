PYTHON ?= python3
BIN := .venv/bin
BUILT_FROM := pyproject.toml CMakeLists.txt $(shell find shaders ofx_bridge nuke resolve -type f ! -name '*.pyc' ! -name '* *')

.PHONY: demo test lint environment

demo: environment
	$(BIN)/v3 demo

test: environment
	$(BIN)/pytest

lint: environment
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

environment: .venv/built

.venv/built: $(BUILT_FROM) v3_plugin/settings.py v3_plugin/engine/parameters.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
