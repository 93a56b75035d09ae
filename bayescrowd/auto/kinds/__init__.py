"""Auto with kinds of worker: errors are shared within a kind, and independent between kinds."""
