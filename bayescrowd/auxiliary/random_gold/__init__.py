"""Prediction-powered inference: shares and accuracies corrected by a random sample of gold."""
