"""The compiled loops of the data. They allocate nothing and check no bounds."""
