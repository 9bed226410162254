"""The compiled loops of tests and operands. They allocate nothing and check no bounds."""
