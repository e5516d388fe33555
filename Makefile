PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
PARALLEL := --numprocesses auto --maxprocesses 8 --dist worksteal

# Most of pip's time goes to compiling modules that no test imports. Leave the rest to Python.
.venv/test-ready $(LOWEST)/ready: INSTALL_FLAGS := --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test mypy pytest test-lowest check-install bench

demo: .venv/demo-ready
	$(BIN)/biasvar diagnose src/biasvar/data/concrete.csv --target compressive_strength \
		--report report.html

test: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --no-print-directory --jobs 2 mypy pytest

mypy: .venv/test-ready
	$(BIN)/mypy

pytest: .venv/test-ready
	$(BIN)/pytest $(PARALLEL)

# Two versions of numba would overwrite each other's cache in src/.
test-lowest: $(LOWEST)/ready
	NUMBA_CACHE_DIR="$(CURDIR)/$(LOWEST)/numba" $(LOWEST)/bin/pytest $(PARALLEL)

check-install:
	$(PYTHON) .ci/check_install.py

bench: .venv/bench-ready
	for name in sweep first_calls studies linear local tricks files cluster; do \
		$(BIN)/python benchmarks/speed/$$name.py || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(LOWEST)/ready: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet $(INSTALL_FLAGS) \
		--constraint $(LOWEST)/constraints.txt --editable ".[test]"
	touch $@

.venv/demo-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/%-ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(INSTALL_FLAGS) --editable ".[$*]"
	touch $@
