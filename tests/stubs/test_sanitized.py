"""Runs test_memory.py again, on the extension compiled strictly and under ASan and UBSan."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from vm.sanitized import SANITIZE, STRICT

ROOT = Path(__file__).parents[2]
DRIVER = """
import sys, pytest, kafl_fuzzer_horus.stubs as stubs
stubs.__path__.insert(0, sys.argv[1])
from kafl_fuzzer_horus.stubs import _views
assert _views.__file__.startswith(sys.argv[1])
sys.exit(pytest.main(["-qs", "-p", "no:cacheprovider", sys.argv[2]]))
"""


def test_views_and_writer(tmp_path):
    folders = [f"-I{ROOT}/agent", f"-I{ROOT}/redqueen", "-isystem", sysconfig.get_path("include")]
    sources = ROOT.glob("kafl_fuzzer_horus/stubs/*.c")
    command = ["cc", "-shared", "-fPIC", "-O1", "-g", *STRICT, *SANITIZE, *folders, *sources]
    subprocess.run([*command, "-o", tmp_path / "_views.so"], check=True)
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    variables = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    done = subprocess.run(
        [sys.executable, "-c", DRIVER, tmp_path, Path(__file__).with_name("test_memory.py")],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
