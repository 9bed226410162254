"""The compiled loop of scoring."""
