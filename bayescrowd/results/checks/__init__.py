"""Does the model fit the labels? Nothing here fits again through the public `fit`."""
