"""All that reaches inside numba. The rest of the package uses it through `jit.compiling` alone."""
