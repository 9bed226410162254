"""The best expert, mixture and sequence now that the data is known."""
