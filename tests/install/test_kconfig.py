"""Plans for --enable. tests/kernel/test_install_agent.py tries them on real trees."""

import json

import pytest

from kafl_fuzzer_horus.build.kconfig import NO, YES, Options

ALWAYS = ["symbol", YES, "y"]


def off(name):
    return ["symbol", NO, name]


def option(name, *prompts, value=NO, defaults=(), selected_by=None):
    fields = {"value": value, "prompts": prompts, "defaults": defaults, "selected_by": selected_by}
    return json.dumps({"name": name, **fields})


LINES = [
    option("KASAN", ALWAYS, value=YES),
    option("LIBRARY", value=YES, selected_by=["||", YES, off("BUS"), ["symbol", YES, "KASAN"]]),
    *(option(name, ALWAYS) for name in ("BUS", "COMPILE_TEST", "MODULES")),
    option("HUB", off("BUS")),
    option("DEVICE", ["&&", NO, off("HUB"), ["symbol", YES, "KASAN"]]),
    option("EITHER", ["||", NO, off("DEVICE"), ["=", NO, "HUB", "y"]]),
    option("TESTABLE", ["||", NO, off("COMPILE_TEST"), off("DEVICE")]),
    option("FOREIGN", ["||", NO, off("ARM"), off("COMPILE_TEST")]),
    option("SELECTED", selected_by=["||", NO, off("DEVICE"), off("HUB")]),
    option("IMPLIED", defaults=[[off("HUB"), ALWAYS]]),
    option("USER", ["&&", NO, off("SELECTED"), off("IMPLIED")]),
    option("KMSAN", ["!", NO, ["symbol", YES, "KASAN"]]),
    option("KMSAN_TEST", ["&&", NO, off("BUS"), off("KMSAN")]),
    option("HIDDEN"),
]


@pytest.mark.parametrize(
    ("name", "value", "plan"),
    [
        ("DEVICE", "y", ["BUS", "HUB"]),
        ("DEVICE", "64", ["BUS", "HUB"]),
        ("HUB", "m", ["MODULES", "BUS"]),
        ("EITHER", "y", ["BUS", "HUB"]),
        ("TESTABLE", "y", ["BUS", "HUB", "DEVICE"]),
        ("FOREIGN", "y", ["COMPILE_TEST"]),
        ("USER", "y", ["BUS", "HUB"]),
    ],
)
def test_the_plan_is_the_shortest(name, value, plan):
    assert Options(LINES).needed_by(name, value) == plan


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("KMSAN_TEST", "y", "it needs KMSAN, which needs !KASAN"),
        ("DEVICE", "y", "it needs HUB"),
        ("LIBRARY", "n", "it is selected by KASAN"),
        ("HIDDEN", "y", "it has no prompt, and only follows from other options"),
        ("devices", "y", "this kernel has no such option; like it: DEVICE"),
    ],
)
def test_what_cannot_be_had_says_why(name, value, reason):
    options = Options(LINES, kept_off=["HUB"])
    assert options.needed_by(name, value) is None
    assert options.obstacle(name, value) == reason
