"""Builds each C property test with the core and the inner loop, under ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest
from vm.sanitized import SANITIZE, STRICT

from cdef import ENGINE_DIRS

ROOT = Path(__file__).parents[2]
FOLDERS = [ROOT / "agent", ROOT / "nyx-patches/core", *map(ROOT.joinpath, ENGINE_DIRS)]
COMPILE = ["cc", "-O1", "-g", "-D_GNU_SOURCE", *STRICT, *SANITIZE, f"-I{ROOT}/redqueen"]
COMPILE += [f"-I{folder}" for folder in FOLDERS]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    sources = [source for each in FOLDERS[1:] for source in each.glob("*.c")]
    subprocess.run([*COMPILE, "-c", *sources], cwd=folder, check=True)
    return list(folder.iterdir())


@pytest.mark.parametrize("source", sorted(Path(__file__).parent.glob("*.c")), ids=lambda s: s.stem)
def test_property(source, objects, tmp_path):
    subprocess.run([*COMPILE, source, *objects, "-o", tmp_path / "test"], check=True)
    done = subprocess.run([tmp_path / "test"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
