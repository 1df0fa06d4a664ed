"""Calls between the portable VM's files point one way. Read from the source, with no build."""

import graphlib
import re

import pytest

from kafl_fuzzer_horus.build import SOURCES

FOLDER = SOURCES / "nyx-patches/portable"
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# QEMU's style puts the brace of a function, and no other, at the start of a line.
SHARED_FUNCTION = re.compile(r"^(?!static)\w[^(;{}]*?(\w+)\([^;{}]*\)\n\{", re.MULTILINE)


@pytest.fixture(scope="module")
def code():
    return {file.name: COMMENT_OR_STRING.sub("", file.read_text()) for file in FOLDER.glob("*.c*")}


@pytest.fixture(scope="module")
def homes(code):
    return {name: file for file, text in code.items() for name in SHARED_FUNCTION.findall(text)}


@pytest.fixture(scope="module")
def callees(code, homes):
    """Any mention counts, so a pointer to a function hides nothing."""
    return {
        file: {homes[word] for word in re.findall(r"\w+", text) if word in homes} - {file}
        for file, text in code.items()
    }


@pytest.fixture(scope="module")
def sections():
    _, *parts = re.split(r"/\* (\w+\.c) \*/", (FOLDER / "nyx.h").read_text())
    return dict(zip(parts[::2], parts[1::2], strict=True))


def test_no_calls_form_a_circle(callees):
    assert "run.c" in callees["hypercall.c"]
    graphlib.TopologicalSorter(callees).prepare()


def test_a_file_calls_only_those_above_it_in_the_header(callees, sections):
    order = list(sections)
    for place, file in enumerate(order):
        assert not callees[file].intersection(order[place:]), file


def test_the_header_declares_each_function_under_its_file(homes, sections):
    for file, text in sections.items():
        assert {homes[name] for name in re.findall(r"(nyx_\w+)\(", text)} == {file}
