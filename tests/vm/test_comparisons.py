from kafl_fuzzer_horus.vm.machine import Result
from redqueen import Kind, Log

WORD = 0x0807060504030201
INPUT = WORD.to_bytes(8, "little") + b"some text"


def traced(vm, data=INPUT):
    assert vm.run(data, traced=True) is Result.SUCCESS
    comparisons = vm.transport.comparisons()
    return list(Log(comparisons.records)), comparisons


def test_each_form_of_comparison_is_logged(boot):
    log, _ = traced(boot("operands"))
    integers = {(each.kind, each.left, each.right) for each in log if each.kind != Kind.MEMORY}
    low = WORD & 0xFFFFFFFF
    assert integers >= {
        (Kind.COMPARE, 0x01, 0x11),
        (Kind.COMPARE, 0x0201, 0x2222),
        (Kind.SUBTRACT, low, 0x33333333),
        (Kind.SUBTRACT, low, 0x4444),
        (Kind.LEA, low, 0x5555),
        (Kind.TEST, low, 0x660),
        (Kind.COMPARE, WORD, 0x7777777777777777),
        (Kind.COMPARE, low, 0x99999999),
        (Kind.COMPARE, 0x02, 0x5A),
    }
    assert not integers & {(Kind.COMPARE, low, 0xBAD), (Kind.COMPARE, 0x03, 7)}
    strings = {(each.left[:9], each.right[:6]) for each in log if each.kind == Kind.MEMORY}
    assert strings >= {(b"some text", b"repeat"), (b"some text", b"called")}


def test_both_transports_give_the_same_operands(boot):
    def operands(horus):
        log, _ = traced(boot("operands", horus=horus))
        cut = [(each.left, each.right) for each in log]
        cut = [pair if isinstance(pair[0], int) else (pair[0][:64], pair[1][:64]) for pair in cut]
        return [each.site for each in log], cut

    assert operands(True) == operands(False)


def test_a_site_logs_distinct_pairs_up_to_its_cap(boot):
    vm = boot("operands")
    for size, pairs in ((100, 50), (2000, 512)):
        log, counts = traced(vm, INPUT.ljust(size, b"\0"))
        assert [each.left for each in log if each.right == 0x8888] == list(range(1, pairs + 1))
        assert (counts.dropped, bool(counts.capped)) == (0, size == 2000)


def test_a_buffer_of_one_page_counts_what_it_drops(boot):
    data = INPUT.ljust(600, b"\0")
    whole, _ = traced(boot("operands"), data)
    log, counts = traced(boot("operands", "-DHORUS_COMPARISON_BYTES=4096"), data)
    assert len(counts.records) <= 4096
    assert counts.dropped == len(whole) - len(log) > 0


def test_tracing_leaves_the_coverage_as_it_is(boot):
    vm = boot("operands")
    traced(vm)
    edges = vm.coverage.edges()
    vm.run(INPUT)
    assert vm.coverage.edges() == edges != b""


def test_nothing_is_traced_outside_the_ranges(boot):
    vm = boot("operands", ip_ranges=[(0x5000, 0x6000)])
    assert traced(vm)[0] == []
    assert vm.coverage.edges() == b""
