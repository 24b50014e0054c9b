"""The rules of `duplicate-registry`."""
