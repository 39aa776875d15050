PYTHON ?= python3
BIN := .venv/bin
SQL := sql deployer
export NO_GCE_CHECK := true

.PHONY: install demo shell test test-long test-recorded benchmark lint format lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("This needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	@echo "Installing into .venv. This takes a minute or two, once."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q data_ocean warehouse deployer loaders sandbox
	touch $@

demo: install
	@$(BIN)/python -m sandbox demo

shell: install
	@$(BIN)/python -m sandbox demo --shell

# Includes test-recorded if RECORDED is set.
test: lint $(if $(RECORDED),test-recorded)
	$(BIN)/pytest --numprocesses auto --quiet

test-long: install
	$(BIN)/pytest --numprocesses auto --quiet -m long

test-recorded: install
	RECORDED="$(RECORDED)" $(BIN)/pytest --quiet -m recorded

benchmark: install
	@$(BIN)/python -m benchmarks $(ONLY)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/deploy format --check $(SQL)
	$(BIN)/deploy generate --check
	$(BIN)/mypy

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/deploy format $(SQL)

# Needs uv. Add UPGRADE=--upgrade to move every pin.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		$(UPGRADE) --output-file requirements.lock pyproject.toml
