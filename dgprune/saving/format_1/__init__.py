"""The migration from state format 1, which stored the kernels' memory as it lay."""
