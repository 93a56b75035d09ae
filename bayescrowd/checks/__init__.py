"""Does the model fit the labels, and does its confidence match gold?"""
