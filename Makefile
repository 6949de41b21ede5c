# `make run` runs the workflow and `make test` the tests. Each sets up .venv as far as it needs.

VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: run test lint data benchmarks models api pins

run: .venv/has-base
	$(BIN)/chordpath run $(ARGS)

test: .venv/has-dev .venv/has-cluster
	$(BIN)/pytest $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint
	$(BIN)/mypy

# Fetch the public corpora that the benchmarks, the models and some tests need.
data: .venv/has-base
	$(BIN)/python -m benchmarks.data $(ARGS)

benchmarks: .venv/has-dev .venv/has-cluster
	$(BIN)/python -m benchmarks $(ARGS)

# Rebuild the shipped models and their scores, apart from the results of `make run`.
models: .venv/has-train
	mkdir -p results/benchmark/data/corpora
	for name in dilemmadata chorales pop909-cl asap; do \
	  found=$$($(BIN)/python -c "from benchmarks.data import folder; print(folder('corpora/$$name'))") && \
	  ln -sfn "$$found" results/benchmark/data/corpora/$$name || exit 1; \
	done
	$(BIN)/chordpath run --directory results/benchmark --configfile workflow/configs/benchmark.yaml $(ARGS)

# Write the API reference from the docstrings.
api: .venv/has-train
	$(BIN)/python docs/write_api.py

# Pin the versions that .venv holds.
pins: .venv/has-dev .venv/has-cluster .venv/has-train
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//' > constraints.txt

$(BIN)/python$(VERSION):
	@$(PYTHON) --version 2>/dev/null | grep -qF 'Python $(VERSION).' || \
	  { echo 'chordpath needs Python $(VERSION): install it, or name it with make PYTHON=/path/to/python' >&2; exit 1; }
	@test ! -e .venv/pyvenv.cfg || \
	  { echo '.venv belongs to another Python than $(VERSION): move or delete it, and run make again' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt .python-version | $(BIN)/python$(VERSION)
	$(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	$(BIN)/python -m compileall -q src
	@touch $@
