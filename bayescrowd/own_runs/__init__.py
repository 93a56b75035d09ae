"""A run that the user made with NumPyro, as a fit."""
