"""Facts about what a revision builds, which take more than its graph to work out."""
