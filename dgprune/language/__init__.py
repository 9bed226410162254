"""Text to models and back: .dg files and model names."""
