PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/demo-ready
	$(BIN)/biasvar diagnose src/biasvar/data/concrete.csv --target compressive_strength \
		--report report.html

test: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/bench-ready
	for name in studies linear local_speed files cluster; do \
		$(BIN)/python benchmarks/$$name.py || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/%-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
