"""The likelihood, tuned for speed. `bayescrowd.textbook` has the same mathematics plainly."""
