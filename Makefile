PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= .venv-lowest

.PHONY: install demo test test-lowest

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

$(LOWEST)/.installed: pyproject.toml monai_ood/label/requirements.txt
	$(PYTHON) -m venv $(LOWEST)
	grep -hoE '^[a-z-]+>=[0-9.]+|"[a-z0-9-]+>=[0-9.]+' $^ | tr -d '"' | sed 's/>=/==/' > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/constraints.txt --editable ".[test]"
	PIP_CONSTRAINT=$(LOWEST)/constraints.txt $(LOWEST)/bin/monai-ood install-label
	touch $@

test-lowest: $(LOWEST)/.installed
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest --numprocesses 2 --dist loadfile $(TESTS)
