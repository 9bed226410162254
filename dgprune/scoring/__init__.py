"""Scoring sequences with what has been learned, and learning nothing."""
