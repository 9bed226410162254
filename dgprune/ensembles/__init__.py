"""Models as the experts of a method, and auto."""
