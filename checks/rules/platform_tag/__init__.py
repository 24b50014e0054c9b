"""The rules of `platform-tag`."""
