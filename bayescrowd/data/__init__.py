"""Labels: reading, describing and holding them."""
