"""From a fit to decisions about workers, items and budget."""
