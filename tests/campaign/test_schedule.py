from random import Random

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.schedule import Schedule
from kafl_fuzzer_horus.workdir.records import Accepted, Advanced, Discovery


def corpus_of(costs):
    corpus = Corpus(workers=1)
    for number, cost in enumerate(costs, 1):
        edges = (number << 8 | 1).to_bytes(8, "little")
        corpus.apply(Accepted(number, Discovery("regular", b"", edges, 1, cost, 0, "import")))
    return corpus


def share_of_last(costs):
    """Of the time, if it and the first entry ask for a turn of one run each by turns."""
    corpus, spent = corpus_of(costs), [0, 0]
    corpus.pending.clear()
    schedule = Schedule(corpus, Random(1), 0, lambda: sum(spent))
    for which in [0, -1] * 20_000:
        entry = corpus.entries[which]
        if schedule.affords(entry, 1):
            with schedule.charging(entry):
                spent[which] += entry.cost
    return round(spent[-1] / sum(spent), 1 if costs[0] == costs[-1] else 2)


def test_an_entry_far_slower_than_the_others_gets_a_tenth_of_the_time():
    assert share_of_last([3.0] * 50) == 0.5
    assert share_of_last([0.001] * 50 + [0.05]) == share_of_last([0.001] * 50 + [0.2]) == 0.1


def test_a_slow_entrys_first_visit_is_put_off_and_not_lost():
    corpus, total = corpus_of([1e-5, 1e-5, 1]), 0
    schedule = Schedule(corpus, Random(1), 0, lambda: total)
    for number in (1, 2):
        corpus.apply(Advanced(number, "final"))
    assert schedule.next_pending() is None
    total = 240
    assert schedule.next_pending().id == 3
