"""The public entry points of the source checks."""
