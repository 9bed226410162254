"""Drawings and pages. Everything but DOT text needs the plot extra."""
