PYTHON ?= python3
BIN := .venv/bin

PACKAGES := bc bison flex gcc libelf-dev libfdt-dev libglib2.0-dev libmsgpack-dev libssl-dev lz4 \
	pkg-config python3-dev python3-venv qemu-system-data seabios xz-utils zlib1g-dev
ifneq ($(shell uname -m),x86_64)
PACKAGES += gcc-x86-64-linux-gnu
endif
TEST_PACKAGES := cpio gdb git iproute2 lcov qemu-system-x86 qemu-utils strace

NATIVE := $(wildcard agent/*.h nyx-patches/core/* redqueen/*.[ch] redqueen/ffi_build.py \
	kafl_fuzzer_horus/native/*.[ch] kafl_fuzzer_horus/native/ffi_build.py \
	kafl_fuzzer_horus/stubs/*.[ch])
DEMO := build/demo

.PHONY: build demo test lint format packages test-packages clean

build: packages .venv/installed
	$(BIN)/python -m kafl_fuzzer_horus.install

demo: build
	$(BIN)/kafl fuzz --horus --example planted -w $(DEMO) --purge --abort-time 10s
	@test -n "$$(ls $(DEMO)/corpus/kasan)" || { echo "The planted bug was not found"; exit 1; }

test: test-packages build
	$(BIN)/pytest -n auto --dist loadgroup -ra

lint: packages .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	git ls-files '*.[ch]' '*.[ch].inc' | xargs $(BIN)/clang-format --dry-run --Werror

format: .venv/installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	git ls-files '*.[ch]' '*.[ch].inc' | xargs $(BIN)/clang-format -i

packages:
	@tools/install-packages $(PACKAGES)

test-packages:
	@tools/install-packages $(PACKAGES) $(TEST_PACKAGES)

.venv/installed: pyproject.toml setup.py cdef.py $(NATIVE) | packages
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,plot,ray]'
	touch $@

clean:
	rm -rf .venv build dist *.egg-info kafl_fuzzer_horus/*/*.so redqueen/*.so
