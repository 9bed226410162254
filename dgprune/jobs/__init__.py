"""Runs that answer each round, and that go on from a saved state without learning any row twice."""
