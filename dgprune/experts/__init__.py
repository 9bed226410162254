"""Combining forecasts: the methods, their rounds, their comparators and their report."""
