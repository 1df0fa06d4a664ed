PYTHON ?= python3
BIN := .venv/bin

NATIVE := $(wildcard agent/*.h nyx-patches/core/* redqueen/*.[ch] redqueen/ffi_build.py \
	kafl_fuzzer_horus/native/ffi_build.py) \
	$(shell find $(addprefix kafl_fuzzer_horus/,inputs stages stubs vm) -name '*.[ch]')
DEMO := build/demo

.PHONY: build demo test trials figures lint format packages test-packages clean

build: packages .venv/installed
	$(BIN)/python -m kafl_fuzzer_horus.examples

demo: build
	$(BIN)/kafl fuzz --horus --example planted -w $(DEMO) --purge --abort-time 10s
	@test -n "$$(ls $(DEMO)/corpus/kasan)" || { echo "The planted bug was not found"; exit 1; }

test: test-packages .venv/dev-installed build
	$(BIN)/pytest -n auto --dist loadgroup -ra

# Other systems, compilers and kernels: about an hour. TRIALS picks some, as pytest's -k does.
trials: test-packages .venv/dev-installed
	$(BIN)/pytest -ra -s tests/trials/*.py -k '$(TRIALS)'

# Rewrites the tables of docs/speed.md: up to 15 minutes on an idle machine. FIGURES=--quick is a trial.
figures: test-packages build
	$(BIN)/python tools/figures.py $(FIGURES)

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	git ls-files '*.[ch]' '*.[ch].inc' | xargs $(BIN)/clang-format --dry-run --Werror

format: .venv/dev-installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	git ls-files '*.[ch]' '*.[ch].inc' | xargs $(BIN)/clang-format -i

packages:
	@command -v $(PYTHON) >/dev/null || { echo "Install Python 3.11 or later first"; exit 1; }
	@$(PYTHON) tools/install-packages

test-packages: packages
	@$(PYTHON) tools/install-packages --tests

.venv/installed: EXTRAS := plot
.venv/dev-installed: EXTRAS := dev,plot,ray
.venv/installed .venv/dev-installed: pyproject.toml setup.py cdef.py $(NATIVE) | packages
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch .venv/installed $@

clean:
	rm -rf .venv build dist *.egg-info kafl_fuzzer_horus/*/*.so redqueen/*.so
