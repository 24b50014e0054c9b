"""The rules of `packaging`."""
