"""One reader for each binary format. Each turns an `Image` into `Binary` facts or raises `Unreadable`."""
