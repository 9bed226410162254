"""The ways in which the kernel can run a generated tree. Each generator names its own."""

PLAIN_TREES = 0  # SBayes on contexts of outcomes or columns
BYTE_TREES = 1  # the same, with a tree for each start of a byte, on contexts of whole bytes
CTW_TREE = 2  # context-tree weighting
LOOKUP_TREE = 3  # two fixed specialists for each context
KNESER_NEY_TREE = 4  # only the leaves predict, but from the counts of their whole path

# Where a tree's contexts come from.
FROM_STATUS = 0  # the outcomes that the kernel itself has seen
FROM_PACKED = 1  # the outcomes of each row's group that had arrived, which come packed with the row
FROM_BITS = 2  # a binary column for each level
FROM_VALUES = 3  # a column of any doubles for each level
