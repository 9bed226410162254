"""Finding a small graph for some data: the candidates, their bins, the search, and the text."""
