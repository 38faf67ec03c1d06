PYTHON ?= python3
BIN := .venv/bin

.PHONY: search test lint gpu-check

search: .venv/installed
	$(BIN)/nsganet search

test: .venv/installed
	tests/offline $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.links $(BIN)/lint-imports

gpu-check: .venv/installed
	tests/offline $(BIN)/python -m benchmarks.gpu_check

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
