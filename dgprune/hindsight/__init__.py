"""What would have been best, now that the data is known, and how far behind it a method can be."""
