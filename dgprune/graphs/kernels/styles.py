"""The ways in which the kernel can run a generated tree. Each generator names its own."""

PLAIN_TREES = 0  # SBayes on contexts of outcomes or columns
BYTE_TREES = 1  # the same, with a tree for each start of a byte, on contexts of whole bytes
CTW_TREE = 2  # context-tree weighting
LOOKUP_TREE = 3  # two fixed specialists for each context
