PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test fuzz lint bench kernel-facts clean

serve: .venv/.run
	$(BIN)/aicpu-engine serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# make fuzz COUNT=20000 SEED=0
fuzz: .venv/.dev
	$(BIN)/python -m tests.random_models $(if $(COUNT),--count $(COUNT)) $(if $(SEED),--seed $(SEED)) $(ARGS)

# Needs Python 3.11 or later. api/ installs as aicpu_engine.api, so mypy and import-linter read the package as it is installed.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint
	cp -Rp aicpu_engine build/lint/ && cp -Rp api build/lint/aicpu_engine/
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache aicpu_engine
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

# make kernel-facts OPP=/usr/local/Ascend/ascend-toolkit/latest/opp RELEASE=8.1.RC1
kernel-facts: .venv/.run
	$(BIN)/python -m aicpu_engine.kernels.make_facts "$(OPP)" aicpu_engine/kernels/facts --release "$(RELEASE)"

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[onnx]'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,onnx]'
	touch $@ .venv/.run
