"""Side exits, links and bulk string instructions change nothing that a guest can see."""

import struct
from random import Random

import pytest

from kafl_fuzzer_horus.vm.executor import standalone_executor
from kafl_fuzzer_horus.vm.machine import Result

ARENA = 4 * 4096


def test_string_instructions_across_pages_and_over_their_own_source(boot):
    vm, random = boot("shortcuts"), Random(1)
    for _ in range(500):
        size_log, backwards = random.randrange(4), random.random() < 0.2
        count = random.choice([0, 1, 2, 9, 500, 5000 >> size_log])
        length = (count + 1) << size_log
        places = range(length, ARENA - 8) if backwards else range(ARENA - length)
        to = random.choice(places)
        near = [place for place in range(to - 9, to + 10) if place in places]
        source = random.choice(random.choice([places, near]))
        value = random.choice([0, 2**64 - 1, 0x11111111, 0x2222, random.getrandbits(64)])
        case = (random.randrange(2), size_log, backwards, to, source, count, value)
        assert vm.run(b"s" + struct.pack("<3B3HQ", *case)) is Result.SUCCESS, (vm.message, case)


@pytest.mark.parametrize("data", [b"i", b"f", b"z"], ids=["invlpg", "cr3", "address 0"])
def test_a_call_finds_the_code_that_is_there_now(boot, data):
    vm = boot("shortcuts")
    for _ in range(3):
        assert vm.run(data) is Result.SUCCESS, vm.message


def test_instructions_that_a_branch_skips_take_no_time(boot):
    vm = boot("shortcuts")
    vm.run(b"t")
    assert int(vm.output.text(), 16) == 20


@pytest.mark.parametrize("horus", [True, False])
@pytest.mark.parametrize("warm_up", [0, 3])
def test_an_earlier_runs_tlb_entry_hides_no_use_after_unmapping(boot, warm_up, horus):
    vm = boot("shortcuts", horus=horus)
    kinds = [vm.run(data).kind for data in [b"r"] * warm_up + [b"u", b"r", b"u"]]
    assert kinds == ["regular"] * warm_up + ["crash", "regular", "crash"]


def test_nor_does_it_within_a_batch(boot):
    vm = boot("shortcuts")
    executor = standalone_executor(vm, b"r")
    paths = executor.run_batch([b"r", b"r", b"r", b"u", b"r"], "test")
    assert list(map(bool, paths)) == [True, True, True, False, True]


def test_a_loop_of_large_stores_meets_its_timeout_in_guest_time(boot):
    vm = boot("shortcuts", wall_timeout=20)
    vm.timeout = 0.005
    assert (vm.run(b"b"), vm.runtime) == (Result.TIMEOUT, 0.005)
