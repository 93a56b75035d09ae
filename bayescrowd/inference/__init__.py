"""The methods that fit a model: EM, Gibbs and NUTS."""
