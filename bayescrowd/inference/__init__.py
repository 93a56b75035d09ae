"""EM, Gibbs and NUTS as pure steps, and the drivers that run them."""
