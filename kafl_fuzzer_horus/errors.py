"""The one kind of error that users see."""


class HorusError(Exception):
    """A failure whose message gives the cause and, where there is one, the remedy."""
