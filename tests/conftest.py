import hashlib
import os
import subprocess
from pathlib import Path

import hypothesis
import pytest
from campaign.watching import kafl_with

from kafl_fuzzer_horus.build.bare_guest import build_bare_guest
from kafl_fuzzer_horus.build.portable_vm import portable_vm

GUESTS = Path(__file__).parent / "guests"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_user_settings(monkeypatch, tmp_path):
    """Keeps the settings and the default work directory of whoever runs the tests out of them."""
    for name in [name for name in os.environ if name.startswith("KAFL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="session")
def qemu():
    return portable_vm()


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """`guest(name, *flags)` builds tests/guests/NAME.c, or the C file at that path."""
    folder = tmp_path_factory.mktemp("guests")

    def build(name, *flags):
        source = name if isinstance(name, Path) else GUESTS / f"{name}.c"
        key = hashlib.sha256(repr((source, flags)).encode()).hexdigest()[:8]
        output = folder / f"{source.stem}-{key}.elf"
        return output if output.exists() else build_bare_guest([source], output, flags)

    return build


@pytest.fixture
def kafl(qemu, tmp_path):
    """Runs the command as a user would, in an empty folder, and checks its exit status."""

    def run(*arguments, status=0, timeout=120, limits=None, **options):
        done = subprocess.run(
            [*kafl_with(limits), *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=timeout,
            **{"cwd": tmp_path, **options},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
