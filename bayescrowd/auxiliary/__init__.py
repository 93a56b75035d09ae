"""What else is known besides the labels: a classifier, random gold, and the workers' history."""
