"""Predictors on disk."""
