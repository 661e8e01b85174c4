PYTHON ?= python3
JOBS ?= 2
BIN := .venv/bin

.PHONY: demo test lint wheel-check docs clean

demo: .venv/installed
	$(BIN)/x2vec demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/installed
	$(BIN)/python .ci/check_wheel.py

docs: .venv/installed-dev
	$(BIN)/python docs/make_option_types.py
	$(BIN)/python docs/make_reference.py

clean:
	rm -rf .venv

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
