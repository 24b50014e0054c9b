"""The names that a change takes away, and what took their place."""
