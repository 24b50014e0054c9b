"""The rules of `dependency`."""
