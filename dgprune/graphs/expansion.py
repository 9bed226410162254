"""Writing a generated tree, or the top of one, out as nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dgprune import limits
from dgprune.conditions.tests import Comparison, Condition, Operand, Truth, negated
from dgprune.data.symbols import BINARY
from dgprune.errors import LimitError, ModelError
from dgprune.graphs.graph import OUTCOME, Generator, Graph, Node, Prediction, StartLeaf, Target

BYTE_ROOTS = 255
# A byte's trees hang below three tests of the bit's place and one for each bit so far.
PLACE_TESTS = 3

Context = tuple[int, ...]  # symbol numbers, latest first
START = -1  # ends the context of a start leaf


def bits_so_far(root: int) -> Context:
    """The start of the current byte that leads to one of the bytes generator's trees, high bit first."""
    return tuple(int(bit) for bit in f"{root + 1:b}"[1:])


def level_operand(generator: Generator, level: int, root: int = 0) -> Operand:
    """What the nodes of a level test."""
    if generator.kind == "bytes":
        return replace(OUTCOME, lag=len(bits_so_far(root)) + 8 * (level // 8 + 1) - level % 8)
    lag, column = divmod(level, len(generator.columns))
    return replace(generator.columns[column], lag=lag + 1)


def branch_test(operand: Operand, symbol: int, symbols: Sequence[str]) -> Condition:
    if operand.kind == "outcome" and tuple(symbols) != BINARY:
        return Comparison(operand, "==", symbols[symbol])
    return Truth(operand) if symbol else negated(Truth(operand))


def tree_nodes(
    generator: Generator,
    symbols: Sequence[str],
    prefix: str,
    padded: bool,
    is_interior: Callable[[int, Context], bool] = lambda root, context: True,
    prediction: Callable[[int, Context], Prediction] = lambda root, context: "learn",
) -> Iterator[Node]:
    """The nodes of a generated tree, the root first. Their names begin with `prefix`.

    Unless the history is `padded`, each node that asks a question has a start leaf.
    """
    arity = generator.arity(len(symbols))
    order = (1, 0) if arity == 2 else range(arity)
    roots = BYTE_ROOTS if generator.kind == "bytes" else 1
    if roots > 1:
        yield from _byte_nodes(prefix, symbols)
    made = 0
    for root in range(roots):
        queue: list[tuple[Context, str]] = [((), prefix if roots == 1 else f"{prefix}_b{root}")]
        for context, name in queue:
            level = len(context)
            if level == generator.levels or not is_interior(root, context):
                yield Node(name, prediction(root, context))
                continue
            operand = level_operand(generator, level, root)
            stem = name if level and arity <= 10 else f"{name}_"
            names = [f"{stem}{s}" if level < 24 else f"{prefix}_n{made + s}" for s in order]
            queue += zip(((*context, symbol) for symbol in order), names, strict=True)
            made += arity
            if made >= limits.NODES:
                raise LimitError(f"written out, this tree has more than the limit of {limits.NODES:,} nodes")
            tests = tuple(branch_test(operand, symbol, symbols) for symbol in order[:-1])
            says = "none" if generator.only_leaves_predict else prediction(root, context)
            start_leaf = None if padded else StartLeaf(prediction(root, (*context, START)))
            yield Node(name, says, tests, tuple(names), start_leaf=start_leaf)


def _byte_nodes(prefix: str, symbols: Sequence[str]) -> Iterator[Node]:
    def after_bits(root: int, place: int) -> str:
        return f"{prefix}_b{root}" if len(bits_so_far(root)) == place else f"{prefix}_p{place}_{root}"

    def among_places(low: int, high: int) -> str:
        return prefix if high - low == 8 else after_bits(0, low) if high - low == 1 else f"{prefix}_t{low}{high}"

    for span in (8, 4, 2):
        for low in range(0, 8, span):
            middle, high = low + span // 2, low + span
            test = Comparison(Operand("t", "round", modulus=8), "<", float(middle))
            yield Node(
                among_places(low, high), "none", (test,), (among_places(low, middle), among_places(middle, high))
            )
    for place in range(8):
        for root in range(2**place - 1):
            bit = branch_test(replace(OUTCOME, lag=place - len(bits_so_far(root))), 1, symbols)
            targets = (after_bits(2 * root + 2, place), after_bits(2 * root + 1, place))
            yield Node(after_bits(root, place), "none", (bit,), targets)


def fresh_prefixes(graph: Graph) -> Iterator[str]:
    """Names for the roots of written-out trees, such that no node's name can clash."""
    taken = {name.partition("_")[0] for name in graph.nodes}
    names = (f"c{number or ''}" for number in range(len(taken) + 256 * limits.NODES))
    return (name for name in names if name not in taken)


def check_writable(graph: Graph) -> None:
    if graph.kind == "lookup":
        raise ModelError("lookup keeps two specialists for each context, so it has no written form; try markov")


def written_out(graph: Graph) -> Graph:
    """The same graph with every generator call replaced by its nodes."""
    check_writable(graph)
    if graph.kind == "ctw":
        raise ModelError("ctw weights its tree in its own way, so it has no written form; vlmm has the same tree")
    symbols = graph.alphabet or BINARY
    calls = [head for _, _, head in graph.edges() if isinstance(head, Generator)]
    roots = BYTE_ROOTS if graph.kind == "bytes" else 1
    if sum(roots * call.arity(len(symbols)) ** call.levels for call in calls) > limits.NODES // 2:
        raise LimitError(f"written out, {graph.name} has more than the limit of {limits.NODES // 2:,} leaves")
    nodes: dict[str, Node] = {name: graph.nodes[name] for name in graph.distances}
    prefixes = fresh_prefixes(graph)

    def write(target: Target) -> str:
        if isinstance(target, str):
            return target
        prefix = next(prefixes)
        nodes.update((node.name, node) for node in tree_nodes(target, symbols, prefix, graph.pads_history))
        return prefix

    for name in graph.distances:
        nodes[name] = replace(nodes[name], targets=tuple(map(write, nodes[name].targets)))
    return replace(graph, start=write(graph.start), nodes=nodes)
