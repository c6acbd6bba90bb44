# `make` builds the example pool into dist/. `make POOL=path OUT=dir` builds another.
POOL ?= agents.pool.example.yml
OUT ?= dist
ARCHIVE ?= team.zip
PYTHON ?= python3

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
FRAMEWORKS := $(patsubst %,.cache/frameworks/%/.installed,langgraph pydantic-ai node)
MAKEFLAGS += --no-builtin-rules
.PHONY: build check pack test lint test-clients test-windows bench fuzz

build: .venv/.base
	@$(BIN)/relay-build build "$(POOL)" --out "$(OUT)"

check: .venv/.base
	@$(BIN)/relay-build build "$(POOL)" --out "$(OUT)" --check

pack: .venv/.base
	@$(BIN)/relay-build pack "$(POOL)" --out "$(OUT)" -o "$(ARCHIVE)"

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

# Needs Linux and iproute2: the clients run in a network namespace that has only the loopback interface.
test-clients: .venv/.examples .cache/clients/.installed $(FRAMEWORKS)
	unshare --map-root-user --net $(BIN)/python tests/clients/offline.py -q -n 2 $(ARGS)

# Needs Debian or Ubuntu on x86-64, and micromamba.
test-windows: .venv/.test .cache/windows/.installed
	tests/wine/python.sh -m pytest -q -n 2 $(ARGS)
	$(BIN)/pytest -q tests/wine/test_same_bytes.py

# Measures a regular install of relay-build, because an editable one starts more slowly.
bench: .venv/.test .cache/bench/.installed
	$(BIN)/python -m pip --python .cache/bench/relay-build install --quiet ".[serve]"
	$(BIN)/python -m bench $(ARGS)

fuzz: .venv/.test
	$(PIP) atheris
	for target in pool includes markdown import; do \
	  $(BIN)/python -m tests.fuzz $$target $(ARGS) || exit; \
	done
	$(BIN)/python -m tests.fuzz_proxy

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	$(BIN)/python -m compileall -q relay_build
	@touch $@

.venv/.test: .venv/.base
	$(PIP) --editable ".[serve,test]"
	@touch $@

.venv/.examples: .venv/.test
	$(PIP) --editable ".[examples]"
	@touch $@

.cache/clients/.installed: tests/clients/package.json
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-audit --no-fund
	@touch $@

.cache/frameworks/node/.installed: tests/clients/frameworks/package.json
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-audit --no-fund
	@touch $@

.cache/frameworks/%/.installed: tests/clients/frameworks/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

.cache/windows/.installed: tests/wine/install.sh pyproject.toml | .venv/.base
	tests/wine/install.sh
	@touch $@

.cache/bench/.installed: bench/package.json bench/requirements.txt | .venv/.base
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-audit --no-fund
	$(PYTHON) -m venv --without-pip $(@D)/relay-build
	for requirement in $$(cat bench/requirements.txt); do \
	  environment=$(@D)/$${requirement%%==*}; \
	  $(PYTHON) -m venv --without-pip $$environment && \
	  $(BIN)/python -m pip --python $$environment install --quiet $$requirement || exit; \
	done
	@touch $@
