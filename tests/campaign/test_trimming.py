from types import SimpleNamespace

from campaign.watching import status
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.inputs.bytes.trim import trim


def trimmed(data, path_of):
    runs = []

    def run_batch(inputs, _):
        paths = list(map(path_of, inputs))
        runs.extend(paths)
        return paths

    return trim(SimpleNamespace(run_batch=run_batch), data, path_of(data)), len(runs)


@given(st.binary(max_size=300), st.integers(1, 5))
def test_the_path_stays(data, modulus):
    def path_of(data):
        return 1 + sum(data) % modulus

    result, _ = trimmed(data, path_of)
    assert path_of(result) == path_of(data) and len(result) <= len(data)


def test_an_unread_tail_goes():
    assert trimmed(b"header" + bytes(1000), lambda data: data[:6])[0] == b"header"


def test_a_needless_middle_goes_in_few_runs():
    result, runs = trimmed(b"<" + bytes(1 << 20) + b">", lambda data: (data[:1], data[-1:]))
    assert len(result) < 1 << 14 and runs < 130


def test_a_campaign_saves_the_trimmed_seed_unless_told_not_to(fuzz, work, seeds):
    first, seed = work / "corpus/regular/payload_00001", bytes(5000)
    fuzz("gates", *seeds(seed), "--abort-exec", 3000, "--disable", "trim")
    assert first.read_bytes() == seed
    fuzz("gates", *seeds(seed), "--abort-exec", 3000, "--purge")
    short, edges = first.read_bytes(), status(work)["edges"]
    assert len(short) < 100
    first.write_bytes(b"")
    fuzz("gates", "--resume", "--abort-exec", 1)
    assert first.read_bytes() == short and status(work)["edges"] == edges
