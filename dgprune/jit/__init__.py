"""How kernels are compiled, kept and called. Only `internals/` imports numba, and not before a kernel needs it."""
