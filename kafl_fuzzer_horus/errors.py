"""The errors that users see."""


class HorusError(Exception):
    """A failure whose message gives the cause and, where there is one, the remedy."""


class StaleView(HorusError):
    """A view of a stub was used after the stub had changed."""
