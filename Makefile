PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint test-install bench docs model

demo: .venv/installed
	sh examples/thesis.sh build/demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m "not install"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Installs a wheel and a git URL into new environments, and runs the main job from each.
test-install: .venv/installed-dev
	$(BIN)/pytest -q -m install

bench: .venv/installed-bench
	$(BIN)/python -m compileall -q cellmorph_cli
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/floors.py

docs: .venv/installed
	$(BIN)/python docs/reference.py > docs/commands.md

# Rebuilds cellmorph_cli/storage/builtin.model from pbc/train and munich under $CELLMORPH_DATA.
model: .venv/installed
	$(BIN)/python training/blood/fit.py

.venv/installed: pyproject.toml | .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | .venv
	$(BIN)/pip install -q -e '.[$*]'
	touch $@

.venv:
	$(PYTHON) -m venv .venv
