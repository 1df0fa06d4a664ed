"""The `horus` script: `kafl` under a name that the kAFL fuzzer's package does not install too."""

import shlex
import sys
from pathlib import Path

from kafl_fuzzer_horus.cli import main as kafl


def main() -> int:
    ours = Path(sys.argv[0]).absolute()
    other = ours.with_name("kafl")
    if other.is_file() and b"kafl_fuzzer.__main__" in other.read_bytes():
        print(
            f"horus: note: {other} is now the kAFL fuzzer's, which has no --horus. Keep using "
            f"`horus`, or restore ours with: {shlex.join(['cp', str(ours), str(other)])}",
            file=sys.stderr,
        )
    return kafl.main()
