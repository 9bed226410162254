"""Every stated limit. The table in docs/limits.md follows this file."""

GRAPH_FILE_BYTES = 64 * 2**20
NODES = 1_000_000
NESTING = 100
DEPTH = 4096
CONTEXT_COLUMNS = 64
LAG = 100_000
WINDOW = 10_000_000
OPERAND_DEPTH = 20
SYMBOLS = 65_536
FEW_SYMBOLS = 100  # with more there is no Brier score or accuracy, which would need each round's whole forecast
CLASSES = 256  # for grow, and a pruned scikit-learn tree
FORECAST_CELLS = 2**28  # rounds times symbols, if those are more than CLASSES
LINE_BYTES = 16 * 2**20
MEMBERS = 256
PRIOR_RATIO = 1e30
SWITCHES = 10_000
SWITCH_CELLS = 2**28
SMOOTHED_CELLS = 2**25
CONTINUATIONS = 4096
SAMPLED_CELLS = 2**28
DRAWN_NODES = 2_000
GROWN_TESTS = 200
AUTO_COLUMNS = 2_000
AUTO_SYMBOLS = 60  # of an outcome, for auto to read columns, and to blend by a product

# How far back a daily job can revise rows without being given the whole history.
REVISED_ROWS = 10_000

DEFAULT_MEMORY = 4 * 2**30
# Links between records are 32-bit offsets to 8-byte slots.
MOST_MEMORY = 31 * 2**30

# State updates over a whole run of an exact method whose cost grows faster than the data.
EXACT_WORK = 500_000_000
EXACT_STATES = 20_000_000
