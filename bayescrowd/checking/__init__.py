"""Checking a fit and calibrating it on gold. These fit again, so they sit above `api`."""
