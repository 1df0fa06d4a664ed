import pytest

from kafl_fuzzer_horus.bench.rows import compare


# The values are those of scipy.stats.mannwhitneyu.
@pytest.mark.parametrize(
    ("first", "second", "p"),
    [
        (range(1, 21), range(21, 41), 6.795615e-08),
        (range(1, 21), range(6, 26), 0.01852195),
        ([1] * 12 + [2] * 8, [1] * 5 + [2] * 15, 0.02816570),
        ([1] * 20, [1] * 20, 1),
    ],
    ids=["apart", "overlapping", "mostly ties", "all the same"],
)
def test_p_is_that_of_a_two_sided_u_test(first, second, p):
    assert compare(first, second)[1] == compare(second, first)[1] == pytest.approx(p)
