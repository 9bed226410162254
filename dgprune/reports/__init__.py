"""What a run found, as attributes, JSON and text."""
