"""The compiled loops that sum up a run in bounded memory."""
