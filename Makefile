PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-wheel test-git gpu

run: .venv/run-installed
	$(BIN)/kgserve serve

test: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

# Each installs into a new environment and compiles every kernel, which takes minutes.
test-wheel test-git: test-%: .venv/test-installed
	$(BIN)/pytest 'tests/install/check_install.py::test_the_main_job_runs[$*]' tests/install/check_install.py::test_the_client_alone_is_small

gpu: .venv/test-installed
	$(if $(DATA),,$(error Name the folder of public graphs: make gpu DATA=DIR))
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch sees no CUDA device.")'
	$(BIN)/pytest
	$(BIN)/python -m benchmarks.model_speed --data $(DATA) forward step jobs

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$@ install --quiet -c constraints.txt torch --index-url https://download.pytorch.org/whl/$(TORCH))

.venv/run-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/test-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
