PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-test: .venv/.installed monai_ood/label/requirements.txt
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[test]"
	PIP_CONSTRAINT=constraints.txt $(BIN)/monai-ood install-label
	touch $@

demo: install
	$(BIN)/monai-ood demo

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
