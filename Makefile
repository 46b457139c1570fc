PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := engine milter cli
KERNELS := $(shell find $(SOURCES) -name '*.pyx' -o -name '*.pxd')

.PHONY: run build test lint bench deb dist clean

run: build
	$(BIN)/spamctl milter

build: build/kernels.stamp
	@$(BIN)/python -m compileall -q $(SOURCES)

test: build
	packaging/install-packages test
	packaging/unpack-sendmail
	$(BIN)/pytest

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/mypy -p spamctl

bench: build
	packaging/install-packages bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

deb:
	packaging/build-deb

dist: $(VENV)/stamp
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) build dist *.egg-info
	find $(SOURCES) -name '*.so' -delete

# pymilter 1.0.5 does not compile as C23, the default of GCC 15.
$(VENV)/stamp: pyproject.toml
	packaging/install-packages build
	$(PYTHON) -m venv $(VENV)
	CFLAGS="-O2 -std=gnu17" $(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ build/kernels.stamp

# The test spares a second compilation when pip has just done the first.
build/kernels.stamp: setup.py $(KERNELS) | $(VENV)/stamp
	@[ -e $@ ] && [ -z "$$(find $^ -newer $@)" ] || $(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@
