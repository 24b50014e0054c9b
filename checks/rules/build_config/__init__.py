"""The rules of `build-config`."""
