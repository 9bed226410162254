"""How kernels are compiled, kept and called. Only `internals` reaches inside numba."""
