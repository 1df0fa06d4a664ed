"""What a run is made of: an input, and the conditions that it runs under."""

from typing import NamedTuple


class Input(NamedTuple):
    """All that decides a run's outcome, with a field for each part.

    A part is saved under its name, so a new one needs a default, and no new format version.
    """

    payload: bytes = b""  # for the guest's payload buffer, in the guest's format
    waits_long: bool = False  # it takes its path only with the long wait


class Conditions(NamedTuple):
    """A cost is in seconds: one nanosecond for each instruction, and none for idle time."""

    cost_limit: float = 0  # 0 leaves only the timeout
    # Past this cost, the VM may end a run that has reached the place of a known hang.
    expected_cost: float = 0
    waits_long: bool = True  # for the timers that the input leaves behind
    explains_hangs: bool = True
