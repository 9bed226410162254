"""The compiled loops of graphs. They allocate nothing and check no bounds."""
