"""Decision graphs and context trees: their language, their rounds, their prunings and their report."""
