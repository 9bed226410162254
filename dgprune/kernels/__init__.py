"""The compiled loops. They check no bounds: the engines validate everything that reaches them."""
