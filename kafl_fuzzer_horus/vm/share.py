"""A part of all the time, for work that must neither starve nor take over."""


class Share:
    """Times are costs, as in Conditions."""

    def __init__(self, part: float, advance: float = 0) -> None:
        """That much may be spent before it is earned."""
        self._part = part
        self._spent = -advance

    def allows(self, total: float, upcoming: float = 0) -> bool:
        """`total` is the cost of all the work so far."""
        return self._spent + upcoming <= self._part * total

    def spend(self, cost: float) -> None:
        self._spent += cost
