"""The best pruning now that the data is known, and the bound against it."""
