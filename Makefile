PYTHON ?= python3
BIN := .venv/bin

.PHONY: install compare test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	@# panda-gym, for one example, asks for an old NumPy but runs on the present one.
	$(BIN)/pip install --quiet -c constraints.txt --no-deps panda-gym
	@# Compile the filters' kernels now, not at their first use.
	$(BIN)/python examples/own_urdf.py >/dev/null
	touch $@

compare: install
	$(BIN)/safe-control compare configs/point_reach.yaml

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
