import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kafl_fuzzer_horus.build.steps import run_step
from kafl_fuzzer_horus.errors import HorusError

pytestmark = pytest.mark.usefixtures("private_cache")


def test_failure_shows_the_first_error_and_keeps_the_log(tmp_path, private_cache):
    script = 'echo "a.c:1: error: $CAUSE"; seq 100; exit 1'
    with pytest.raises(HorusError, match=r"(?s)Counting failed.*error: typo.*\n100$"):
        run_step("Counting", ["sh", "-c", script], tmp_path, {"CAUSE": "typo"})
    (log,) = (private_cache / "logs").iterdir()
    assert len(log.read_text().splitlines()) == 101


def test_missing_program(tmp_path):
    with pytest.raises(HorusError, match="no-such-program: No such file"):
        run_step("Trying", ["no-such-program"], tmp_path)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_grandchild_outlives_the_caller(tmp_path, ending):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from kafl_fuzzer_horus.build.steps import run_step\n"
        "run_step('Waiting', ['sh', '-c', 'sleep 60 & echo $! > new; mv new pid; wait'], '.')"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as caller:
        assert eventually((tmp_path / "pid").exists)
        caller.send_signal(ending)
    assert eventually(lambda: has_ended(int((tmp_path / "pid").read_text())))
