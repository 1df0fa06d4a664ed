"""`kafl gui`, `plot` and `doctor`."""

import os
import pty
import select
import subprocess
import sys
import termios
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.workdir.history import read_history

HEADER = "#secs; exec/s; exec; edges\n"


def test_gui_shows_guest_text_as_text_and_gives_the_terminal_back(campaign, kafl, tmp_path):
    campaign()
    title = r"planted [red]second\x1b[31m"
    assert title in kafl("gui", "-w", "work").stdout

    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    command = [Path(sys.executable).with_name("kafl"), "gui", "-w", tmp_path / "work"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen(
        ["timeout", "60", *command], stdin=theirs, stdout=theirs, env=environment
    ) as gui:
        screen = b""
        while b"q quits" not in screen and gui.poll() is None:
            screen += os.read(ours, 65536) if select.select([ours], [], [], 0.1)[0] else b""
        os.write(ours, b"q")
        while gui.poll() is None:
            screen += os.read(ours, 65536) if select.select([ours], [], [], 0.1)[0] else b""
    assert gui.returncode == 0
    assert title.encode() in screen
    assert termios.tcgetattr(theirs) == before
    os.close(ours)
    os.close(theirs)


def test_plot_puts_campaigns_on_one_chart(kafl, tmp_path):
    names = ["first", "_second", "third $x^$"]
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "stats.csv").write_text(f"{HEADER}000000;0;0;0\n000005;9;45;7\n")
    kafl("plot", "-w", names[0], "-w", names[1], names[2], "-o", "chart.svg")
    assert all(name in (tmp_path / "chart.svg").read_text() for name in names)
    assert "no stats.csv" in kafl("plot", "absent", status=1).stderr


def test_history_survives_any_damage(tmp_path):
    rows = [(5 * number, 1000 * number, 100 + number) for number in range(5)]
    text = HEADER + "".join(f"{secs:06};1;{execs};{edges}\n" for secs, execs, edges in rows)

    @given(st.integers(0, len(text)), st.binary(max_size=20).filter(lambda raw: b";" not in raw))
    def check(length, garbage):
        kept = text[:length]
        whole = rows[: max(kept.count("\n") - 1, 0)]
        (tmp_path / "stats.csv").write_text(kept)
        assert read_history(tmp_path) == whole
        (tmp_path / "stats.csv").write_bytes(text.encode() + garbage + b"\n")
        assert read_history(tmp_path) == rows

    check()


def test_doctor_passes_here_and_names_what_a_bare_machine_lacks(kafl, tmp_path):
    assert "can fuzz" in kafl("doctor").stdout
    bare = kafl("doctor", env={"PATH": "", "HORUS_CACHE": str(tmp_path / "cache")}, status=1)
    (line,) = (line for line in bare.stdout.splitlines() if line.startswith("MISSING"))
    assert "needs more packages" in line
    assert "pkg" in line
