PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# The scripts of each folder import one another by name, so mypy takes a folder at a time.
TRAINING := $(wildcard training/*.py) $(sort $(dir $(wildcard training/*/*.py)))

.PHONY: demo test lint test-install bench docs model

demo: .venv/installed
	sh examples/thesis.sh build/demo

test: .venv/installed-dev
	$(BIN)/pytest -q -rsfE -n auto -m "not install"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	for scripts in $(TRAINING); do $(BIN)/mypy $$scripts || exit; done

# Installs, upgrades and uninstalls in new environments, and runs the main job in each state.
test-install: .venv/installed-dev
	$(BIN)/pytest -q -m install

bench: .venv/installed-bench
	$(BIN)/python -m compileall -q cellmorph_cli
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/floors.py

docs: .venv/installed
	$(BIN)/python docs/reference.py > docs/commands.md

# Rebuilds the built-in model and its network from the public sets; see docs/model-card.md.
# It keeps its work in build/model, and resumes where it was stopped.
model: .venv/installed-training
	$(BIN)/python training/blood/simulate.py
	$(BIN)/python training/blood/finetune.py
	$(BIN)/python training/blood/fit.py

.venv/installed: pyproject.toml | .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | .venv
	$(BIN)/pip install -q -e '.[$*]'
	touch $@

.venv:
	$(PYTHON) -m venv .venv
