"""Containers: each turns one kind of file or object into tables of text."""
