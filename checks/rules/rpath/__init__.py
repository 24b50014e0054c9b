"""The rules of `rpath`."""
