"""Failed CI jobs: the errors in their logs, and whose they are."""
