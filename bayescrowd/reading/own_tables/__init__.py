"""Tables that users laid out themselves, whose columns have to be told by rules."""
