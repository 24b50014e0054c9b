"""The public path of `open_revisions`."""

from checks.source.git import open_revisions

__all__ = ["open_revisions"]
