"""The tables that go beside the labels: gold, groups, kinds, probabilities and priors."""
