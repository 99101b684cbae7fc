"""The failure that `Documents` recovers from."""


class UnusableIndexError(OSError):
    """A saved index is damaged, or another process has changed what was needed of it."""
