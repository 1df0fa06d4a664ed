"""The part of the QEMU-Nyx patch that knows no QEMU, under ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest

from kafl_fuzzer_horus.build import SOURCES

FLAGS = "-O1 -Wall -Wextra -Werror -D_GNU_SOURCE -fsanitize=address,undefined"
CORE = ("cmp_log", "layout", "paging", "registration", "shared_ram", "stubs")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("glue") / "session_check"
    core, glue = SOURCES / "nyx-patches/core", SOURCES / "nyx-patches/qemu-nyx"
    sources = [*(core / f"{name}.c" for name in CORE), glue / "session.c", glue / "ignored.c"]
    sources.append(Path(__file__).with_name("session_check.c"))
    includes = [f"-I{folder}" for folder in (core, glue, SOURCES / "agent")]
    flags = [*FLAGS.split(), "-fno-sanitize-recover=all"]
    subprocess.run(["gcc", *flags, *includes, *sources, "-o", output], check=True)
    return output


@pytest.mark.parametrize(
    "check",
    [
        "sharing",
        "failures",
        "records",
        "payload",
        "hostile_guest",
        "ignored_ranges",
        "ignored_edges",
    ],
)
def test_session(program, tmp_path, check):
    done = subprocess.run([program, check], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("ok\n", "")
