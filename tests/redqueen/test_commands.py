"""`kafl debug` and `kafl bench`."""

import json
from pathlib import Path

import pytest

GUESTS = Path(__file__).with_name("guests")


@pytest.fixture
def debug(kafl, guest, tmp_path):
    def run(data, *flags, **options):
        (tmp_path / "input").write_bytes(data)
        target = ["--kernel", guest(GUESTS / "two_ways.c")]
        return kafl("debug", "--action", "redqueen", "--input", "input", *target, *flags, **options)

    return run


@pytest.mark.parametrize("flags", [["--horus"], []], ids=["horus", "text"])
def test_debug_explains_each_comparison(debug, flags):
    shown = " ".join(debug(b"ABCDwhatever it is\x1b[2J", *flags).stdout.split())
    assert " harness+0x" in shown
    assert (
        "0xdeadbeef operands 0x44434241, 0xdeadbeef follows input[0:4], little endian "
        "candidate input[0:4] = ef be ad de (exact)"
    ) in shown
    assert "call strcmp" in shown
    assert r"candidate input[4:16] = 'open sesame\x00' (exact)" in shown
    assert "\x1b" not in shown


def test_debug_says_when_the_input_crashes(debug):
    assert "crashes or times out" in debug(b"\xef\xbe\xad\xde" + bytes(12), "--horus").stdout


def test_debug_refuses_symbols_that_are_no_elf_file(debug):
    assert "ELF" in debug(b"data", "--symbols", "input", status=1).stderr


def test_the_manuals_example_of_the_library():
    page = (Path(__file__).parents[2] / "docs/redqueen.md").read_text()
    exec(page.partition("```python")[2].partition("```")[0], names := {})
    assert names["best"].offset == 0


def test_latency_benchmark(kafl, tmp_path):
    done = kafl("bench", "redqueen", "--example", "comparisons-1000", "--json", "--plot", "p.svg")
    rows = json.loads(done.stdout)["rows"]
    assert [row["measure"] for row in rows] == ["retrieval", "traced_run", "stage", "payload"]
    for row in rows:
        assert (row["workload"], row["rounds"]) == ("comparisons-1000", 20)
        assert 1000 <= row["records"] < 1010
        assert row["ratio"] == row["baseline"]["median"] / row["horus"]["median"]
        assert 0 < row["p"] <= 1
    assert "traced_run" in (tmp_path / "p.svg").read_text()


def test_speed_benchmark(kafl):
    done = kafl("bench", "speed", "--example", "tiny", "--time", 1, "--loadvm", "--json")
    results = json.loads(done.stdout)
    assert [row["input"] for row in results["rows"]] == ["small", "large"]
    for row in results["rows"]:
        assert list(row["execs_per_sec"]) == [
            "1 worker",
            "2 workers",
            "loadvm alone",
            "havoc alone",
        ]
        assert min(*row["execs_per_sec"].values(), *row["seconds"].values()) > 0
    assert results["round_trip"] > 0


def test_speed_benchmark_without_campaigns(kafl):
    shown = kafl("bench", "speed", "--example", "tiny", "--runs", 0).stdout
    assert "havoc alone" in shown and "1 worker" not in shown


def test_coverage_benchmark(kafl, tmp_path):
    done = kafl("bench", "coverage", "--runs", 1, "--time", "1s", "--json", "--plot", "p.svg")
    campaigns = json.loads(done.stdout)["campaigns"]
    assert [each["setup"] for each in campaigns] == ["no Redqueen", "Redqueen over text", "--horus"]
    assert all(each["history"][-1]["edges"] == each["edges"] > 0 for each in campaigns)
    assert "Redqueen over text" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["redqueen", "--example", "x5o9"], "there is no example 'x5o9'"),
        (["coverage", "--example", "x5o9"], "there is no example 'x5o9'"),
        (["redqueen", "--plot", "plot.doc"], "must end in .png"),
        (["redqueen", "--plot", "missing/plot.png"], "there is no folder"),
    ],
)
def test_bench_refuses_before_it_measures(kafl, arguments, cause):
    assert cause in kafl("bench", *arguments, status=1).stderr
