PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint bench clean

serve: .venv/.run
	$(BIN)/aicpu-engine serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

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
