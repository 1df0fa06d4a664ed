import os
from pathlib import Path

import pytest

from kafl_fuzzer_horus.build import SOURCES
from kafl_fuzzer_horus.vm.backends.qemu_nyx import QEMU_NYX

SELF_TRACING = (
    str(SOURCES / "agent/self_tracing.c"),
    "-DHORUS_SELF_TRACING",
    "-fsanitize-coverage=trace-pc,trace-cmp",
    "-Wl,--wrap=memcmp,--wrap=strcmp,--wrap=strncmp",
)


def named_by(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"not run: set {variable} to {what}")
    return Path(os.environ[variable]).absolute()


@pytest.fixture(scope="session")
def own_guest(guest):
    """`own_guest(name, *flags)` builds guests/NAME.c; it traces itself unless told not to."""

    def build(name, *flags, self_tracing=True):
        source = Path(__file__).parent / f"guests/{name}.c"
        return guest(source, *flags, *(SELF_TRACING if self_tracing else ()))

    return build


@pytest.fixture(params=["HORUS_NYX_TREE", "HORUS_KAFL_QEMU_TREE"])
def nyx_tree(request):
    return named_by(request.param, "a checkout of that QEMU-Nyx")


@pytest.fixture
def qemu_nyx():
    return named_by("HORUS_QEMU_NYX", "a patched QEMU-Nyx binary, on a host that can run it")


@pytest.fixture
def unpatched_qemu_nyx():
    return named_by("HORUS_QEMU_NYX_UNPATCHED", "a QEMU-Nyx binary, on a host that can run it")


@pytest.fixture
def kafl_fuzzer(monkeypatch):
    folder = named_by("HORUS_KAFL_FUZZER", "a folder that kafl.fuzzer was pip-installed into")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


@pytest.fixture(params=["portable", "qemu-nyx"])
def either_vm(request):
    """The fields of VmConfig that choose it."""
    if request.param == "portable":
        return {"qemu": request.getfixturevalue("qemu")}
    return {"qemu": request.getfixturevalue("qemu_nyx"), "backend": QEMU_NYX}


@pytest.fixture
def seeds(tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/one").write_bytes(b"12345678abcdefgh".ljust(24, b"\0"))
    return "--seed-dir", "seeds"
