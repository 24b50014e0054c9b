"""Facts about a source tree and a change to it."""
