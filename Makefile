PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# All but huggingface, whose PyTorch takes some gigabytes: `make models` adds that.
EXTRAS := aws descriptions dev mail openlineage postgres shacl slack snowflake sns spark text

.PHONY: setup models test test-all lint pytest demo up bench reference requirements

setup: .venv/.installed

# uv reads the same pins as pip and installs them in seconds.
.venv/.installed: requirements.txt pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.txt --editable .
	touch $@

models: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.txt torch 'transformers[serving]'

test: setup
	$(MAKE) --jobs 2 --no-print-directory lint pytest

# Also the slowest tests, more seeds and every date. It takes over an hour.
test-all: models
	FRESHGRAPH_THOROUGH=1 $(MAKE) test

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

pytest: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

demo: setup
	$(BIN)/python -m demo run

up: setup
	$(BIN)/python -m demo up

bench: models
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks

reference: setup
	$(BIN)/python -m freshgraph.config.reference > docs/reference.md

requirements: setup
	$(BIN)/uv pip compile --quiet $(EXTRAS:%=--extra %) --universal --upgrade --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt
