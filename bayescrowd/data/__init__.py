"""What a fit is given: labels, forms, classes and scales."""
