PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
# The extras are several gigabytes, which uv installs in a fraction of pip's time.
UV := $(BIN)/uv pip install --system-certs

.PHONY: demo install test test-all lint format model graphs phrases

demo: .venv/.core
	$(BIN)/roadtell demo

install: .venv/.extras

# The servers are optional, and the tests that need one are skipped without it.
test: CHOICE := -m 'not thorough'
test test-all: lint .venv-readers/.installed
	PATH="$$PATH:$(CURDIR)/.servers/bin" OMP_NUM_THREADS=1 $(BIN)/pytest $(CHOICE) \
		--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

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

graphs: .venv/.extras
	$(BIN)/python -m roadtell.training.shipped_graphs

phrases: .venv/.core
	$(BIN)/python -m roadtell.cabin.shipped_phrases

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("roadtell needs Python 3.14 or newer: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

.venv/.extras: pyproject.toml constraints.txt | $(BIN)/uv
	$(UV) --python .venv --constraint constraints.txt --editable '.[torch,sim,scale,dev]'
	touch .venv/.core $@

.venv-readers/.installed: tests/readers/requirements.txt | $(BIN)/uv
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(UV) --python $(@D) --no-deps --requirement $<
	touch $@
