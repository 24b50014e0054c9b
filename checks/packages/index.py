"""The public path of `open_index`."""

from checks.index.client import open_index

__all__ = ["open_index"]
