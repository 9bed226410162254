"""The tests that route a round or define an outcome, and the operands that they read."""
