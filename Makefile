PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint format model phrases

demo: .venv/.core
	$(BIN)/roadtell demo

# The servers are optional, and the tests that need one are skipped without it.
test: lint .venv-readers/.installed
	PATH="$$PATH:$(CURDIR)/.servers/bin" OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.extras
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

model: .venv/.extras
	rm -rf build/drives
	$(BIN)/roadtell simulate build/drives --drives 1800
	$(BIN)/roadtell train agents build/drives --out src/roadtell/assets/agents --epochs 14

phrases: .venv/.core
	$(BIN)/python -m roadtell.cabin.shipped_phrases

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("roadtell needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[sim,scale,dev]' $(PIP_FLAGS)
	touch .venv/.core $@

.venv-readers/.installed: tests/readers/requirements.txt | $(BIN)/python
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D) install --disable-pip-version-check --no-compile --no-deps --requirement $<
	touch $@
