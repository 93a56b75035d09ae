"""What a model is, and one file for each model."""
