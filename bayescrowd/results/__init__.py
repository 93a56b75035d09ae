"""The Fit, and what is computed from it."""
