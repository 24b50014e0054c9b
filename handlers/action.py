"""The public path of `run_action`."""

from handlers.entry.action import run_action

__all__ = ["run_action"]
