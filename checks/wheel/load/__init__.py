"""A wheel as it lies once installed, and what the loader makes of it."""
