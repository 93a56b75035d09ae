"""The hierarchical model of a crowd, in NumPy: its learned prior, guessers and left-out scores."""
