"""Reading an input from a file of any size."""

import os
from pathlib import Path


def read_start(file: Path, limit: int) -> bytes:
    with file.open("rb") as stream:
        # Asking for more than there is costs more than the run. A pipe has no size.
        return stream.read(min(os.fstat(stream.fileno()).st_size or limit, limit))
