"""The compiled loops of the expert methods. They allocate nothing and check no bounds."""
