from random import Random

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.records import Accepted, Discovery
from kafl_fuzzer_horus.campaign.schedule import Schedule


def turns(runtimes):
    """How many of a thousand turns the last entry takes."""
    corpus = Corpus(4096, workers=1)
    for number, runtime in enumerate(runtimes, 1):
        corpus.apply(Accepted(number, Discovery("regular", b"", b"", 1, runtime, 0, "import")))
    schedule = Schedule(corpus, Random(1), worker=0)
    return sum(schedule.takes_turn(corpus.entries[-1]) for _ in range(1000))


def test_only_an_entry_far_slower_than_the_others_misses_turns():
    assert turns([3.0] * 50) == turns([0.001] * 50 + [0.01]) == 1000
    assert 0 < turns([0.001] * 50 + [0.05]) < 100
    assert turns([0.001] * 50 + [3.0]) == 0
