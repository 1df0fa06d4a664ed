"""How benchmarks print their results."""

import json
import sys
from collections.abc import Iterable, Sequence

from kafl_fuzzer_horus.bench.rows import Spread

_UNITS = (("s", 1), ("ms", 1e-3), ("us", 1e-6))


def time_text(spread: Spread) -> str:
    unit, scale = next((each for each in _UNITS if spread.median >= each[1]), _UNITS[-1])
    share = (spread.high - spread.low) / 2 / spread.median
    return f"{spread.median / scale:.3g} {unit} +-{share:.0%}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 100 else 1}f}x"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_json(results: object) -> None:
    print(json.dumps(results, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    first, *others = headings
    columns = [Column(heading, justify="right") for heading in others]
    table = Table(first, *columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    # Wide enough that no cell is ever cut.
    Console(width=200).print(table)
