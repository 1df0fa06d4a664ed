"""How tools/figures.py writes docs/speed.md."""

import pytest

from kafl_fuzzer_horus.errors import HorusError
from tools import figures

PAGE = (
    "before\n<!-- figures: a -->\nold\n<!-- end -->\nbetween\n<!-- figures: b -->\n<!-- end -->\n"
)


def test_only_what_is_between_markers_is_rewritten():
    tables = {"a": r"new \1", "b": "| x |"}
    page = figures.rewrite(PAGE, tables)
    assert page == (
        "before\n<!-- figures: a -->\n\nnew \\1\n\n<!-- end -->\n"
        "between\n<!-- figures: b -->\n\n| x |\n\n<!-- end -->\n"
    )
    assert figures.rewrite(page, tables) == page


@pytest.mark.parametrize("names", ["a", "abc"])
def test_markers_and_tables_must_match(names):
    with pytest.raises(HorusError, match="has markers for a, b"):
        figures.rewrite(PAGE, dict.fromkeys(names, ""))


def test_the_page_has_a_marker_for_each_table():
    figures.rewrite(figures.PAGE.read_text(), dict.fromkeys(figures.TABLES, ""))


@pytest.mark.parametrize("scale", [figures.FULL, figures.QUICK])
def test_scaling_has_campaigns_to_resume(scale):
    assert set(scale.scaled) <= set(scale.campaigns)


@pytest.mark.parametrize(
    ("value", "text"), [(1_473_522, "1,500,000"), (42.4, "42"), (0.0437, "0.044"), (0, "0")]
)
def test_figures_have_two_significant_digits(value, text):
    assert figures.rounded(value) == text


def test_ratios_that_disagree_give_no_figure():
    assert figures.ratio_with_range([1.8, 1.9, 2.0]) == "1.9x (1.8x to 2.0x)"
    assert figures.ratio_with_range([1.4, 2.0, 3.9]).startswith("no result")


def test_times_that_vary_widely_give_a_range_of_ratios():
    theirs = {"low": 98, "median": 100, "high": 102}
    assert figures.time_ratio(theirs, {"low": 9.9, "median": 10, "high": 10.1}) == "10x"
    assert figures.time_ratio(theirs, {"low": 2, "median": 4, "high": 10}) == "9.8x to 51x"
