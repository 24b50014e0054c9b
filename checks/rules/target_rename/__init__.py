"""The `target-rename` check: what still uses a target, file or export that a change took away."""
