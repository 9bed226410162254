"""From a user's values to the numbers that the kernels read. Arrays and files share these rules."""
