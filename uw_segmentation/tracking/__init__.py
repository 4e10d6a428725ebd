"""Which animal is which, which one is the target, and in which direction it lies."""
