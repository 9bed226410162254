"""From .dg text to graphs."""
