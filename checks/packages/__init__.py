"""The public entry point of the package index."""
