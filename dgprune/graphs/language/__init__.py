"""From .dg text to graphs, and back."""
