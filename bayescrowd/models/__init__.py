"""The models, and the likelihood kernel that they share."""
