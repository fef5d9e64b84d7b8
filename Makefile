PYTHON ?= python3
BIN := .venv/bin
BUILT_FROM := pyproject.toml CMakeLists.txt shaders ofx_bridge nuke resolve \
	v3_plugin/declaration.py v3_plugin/settings.py v3_plugin/engine/parameters.py v3_plugin/engine/protocol.py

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

# `find` decides what is stale, since make cannot depend on names with spaces.
environment:
	@if [ ! -f .venv/built ] || [ -n "$$(find $(BUILT_FROM) -type f ! -name '*.pyc' -newer .venv/built)" ]; then \
		echo "Building V3 in .venv"; \
		{ [ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv; } && \
		$(BIN)/pip install --quiet --editable '.[dev]' && touch .venv/built; \
	fi
