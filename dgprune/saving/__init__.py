"""The state file, and its migration from older formats."""
