import json
from pathlib import Path

import pytest

PARSER = Path(__file__).parent / "guests/parser.c"
SEEDS = [b"xxxx", b"axxx", b"bxxx", b"xcxx", b"long input !1 ...", b"xx!1", b"... !2 ..."]


@pytest.fixture
def parser(guest):
    return lambda *flags: guest(PARSER, "-O1", *flags)


@pytest.fixture
def campaign(kafl, parser, tmp_path):
    """Runs the seeds, and `execs` executions in all, in the work directory `work`."""

    def run(*options, seeds=SEEDS, kernel=None, execs=None):
        (tmp_path / "seeds").mkdir()
        for number, seed in enumerate(seeds):
            (tmp_path / f"seeds/{number}").write_bytes(seed)
        return kafl(
            *("fuzz", "--horus", "--kernel", kernel or parser(), "-m", 16, "--machine", "microvm"),
            *("-w", "work", "--seed-dir", "seeds", "--seed", 1),
            *("--abort-exec", execs or len(seeds), *options),
        )

    return run


@pytest.fixture
def as_json(kafl):
    return lambda *arguments: json.loads(kafl(*arguments, "-w", "work", "--json").stdout)
