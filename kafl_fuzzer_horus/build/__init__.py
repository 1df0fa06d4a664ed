"""Fetching, patching and building other people's trees: QEMU and Linux."""

from pathlib import Path

SOURCES = Path(__file__).parent.parent / "sources"
