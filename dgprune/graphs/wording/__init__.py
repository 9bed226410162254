"""Tests as a person would write them: merged, simplified and put into words."""
