"""Bridges to networkx, scikit-learn and river."""
