"""Ratings on a scale. `model.py` states the model, and the other files serve its fitting."""
