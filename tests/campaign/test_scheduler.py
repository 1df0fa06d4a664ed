from collections import Counter
from types import SimpleNamespace

from pytest import approx

from kafl_fuzzer_horus.campaign.scheduler import Scheduler


class Bench:
    def __init__(self, **weights):
        self.meter = SimpleNamespace(cost=0, finds=0)
        self.scheduler = Scheduler(weights, self.meter)

    def shares(self, costs=None, yields=None, idle=(), turns=3000):
        """Of the time. `yields` are finds for each unit of cost."""
        spent = Counter()

        def attempt(work):
            if work in idle:
                return False
            cost = (costs or {}).get(work, 1)
            spent[work] += cost
            self.meter.cost += cost
            self.meter.finds += cost * (yields or {}).get(work, 0)
            return True

        for _ in range(turns):
            self.scheduler.run_next(attempt)
        return {work: cost / spent.total() for work, cost in spent.items()}


def test_with_no_finds_time_goes_by_weight_whatever_a_turn_costs():
    assert Bench(a=3, b=1, c=0).shares(costs={"b": 20}) == approx({"a": 0.75, "b": 0.25}, abs=0.01)


def test_time_follows_recent_finds_and_nothing_is_starved():
    bench = Bench(a=1, b=1)
    assert 0.05 < bench.shares(yields={"a": 0.2})["b"] < 0.25
    assert bench.shares(yields={"b": 0.2})["b"] > 0.7


def test_finds_count_for_their_cost():
    assert Bench(a=1, b=1).shares({"b": 10}, {"a": 0.2, "b": 0.02})["a"] > 0.7


def test_idle_work_saves_up_no_time():
    bench = Bench(a=1, b=1)
    assert bench.shares(idle="b") == {"a": 1}
    assert bench.shares(turns=100)["b"] == approx(0.5, abs=0.02)


def test_it_says_when_there_is_nothing_to_do():
    assert not Bench(a=1).scheduler.run_next(lambda _: False)
