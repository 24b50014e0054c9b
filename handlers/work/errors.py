"""The errors that put a job off."""


class TryLater(Exception):
    """The job should run again, no sooner than `seconds` from now."""

    def __init__(self, seconds: float, reason: str = "") -> None:
        super().__init__(reason or f"try again in {seconds:.0f} s")
        self.seconds = seconds


class Busy(TryLater):
    """The job has to wait its turn. Nothing failed, so this should not count as an attempt."""
