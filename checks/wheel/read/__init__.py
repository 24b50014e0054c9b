"""From an archive's bytes to facts."""
