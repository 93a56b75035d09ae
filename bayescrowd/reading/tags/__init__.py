"""Answers that pick all that apply, and their tags."""
