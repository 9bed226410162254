"""Files and pipes, read and written in blocks."""
