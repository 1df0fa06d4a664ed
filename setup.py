"""Builds the C extensions. Everything else is in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import setup

sys.path.insert(0, str(Path(__file__).parent))

setup(cffi_modules=["redqueen/ffi_build.py:ffi", "kafl_fuzzer_horus/native/ffi_build.py:ffi"])
