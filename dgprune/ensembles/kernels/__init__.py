"""The compiled loops of ensembles. They allocate nothing and check no bounds."""
