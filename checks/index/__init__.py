"""What a package index offers for a given Python and platform. The engine's only user of the network."""
