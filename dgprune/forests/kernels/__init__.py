"""The compiled loops of a forest."""
