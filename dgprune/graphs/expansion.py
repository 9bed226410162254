"""Writing a generated tree, or the top of one, out as nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dgprune import limits
from dgprune.data.symbols import BINARY
from dgprune.errors import LimitError
from dgprune.graphs.dag import Dag, Node, Prediction, StartLeaf, Target
from dgprune.graphs.generators.base import START, Context, Generator, branch_test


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
    for router in generator.routers(prefix, symbols):
        yield Node(router.name, "none", (router.test,), router.targets)
    made = 0
    for root in range(generator.roots):
        queue: list[tuple[Context, str]] = [((), generator.root_name(prefix, root))]
        for context, name in queue:
            level = len(context)
            if level == generator.levels or not is_interior(root, context):
                yield Node(name, prediction(root, context))
                continue
            operand = generator.level_operand(level, root)
            stem = name if level and arity <= 10 else f"{name}_"
            names = [f"{stem}{s}" if level < 24 else f"{prefix}_n{made + s}" for s in order]
            queue += zip(((*context, symbol) for symbol in order), names, strict=True)
            made += arity
            tests = tuple(branch_test(operand, symbol, symbols) for symbol in order[:-1])
            says = "none" if generator.only_leaves_predict else prediction(root, context)
            start_leaf = None if padded else StartLeaf(prediction(root, (*context, START)))
            yield Node(name, says, tests, tuple(names), start_leaf=start_leaf)


def fresh_prefixes(graph: Dag) -> Iterator[str]:
    """Names for the roots of written-out trees, such that no node's name can clash."""
    taken = {name.partition("_")[0] for name in graph.nodes}
    names = (f"c{number or ''}" for number in range(len(taken) + 256 * limits.NODES))
    return (name for name in names if name not in taken)


def written_out[AnyDag: Dag](graph: AnyDag) -> AnyDag:
    """The same graph with every generator call replaced by its nodes, except where only the data can tell them."""
    if graph.generator:
        graph.generator.check_writable(pruned=False)
    symbols = graph.alphabet or BINARY
    calls = [head for _, _, head in graph.edges() if isinstance(head, Generator)]
    if sum(call.roots * call.arity(len(symbols)) ** call.levels for call in calls) > limits.NODES // 2:
        raise LimitError(f"written out, {graph.name} has more than the limit of {limits.NODES // 2:,} leaves")
    nodes: dict[str, Node] = {name: graph.nodes[name] for name in graph.distances}
    prefixes = fresh_prefixes(graph)

    def write(target: Target) -> Target:
        if isinstance(target, str) or target.on_values:
            return target
        prefix = next(prefixes)
        nodes.update((node.name, node) for node in tree_nodes(target, symbols, prefix, graph.pads_history))
        return prefix

    for name in graph.distances:
        nodes[name] = replace(nodes[name], targets=tuple(map(write, nodes[name].targets)))
    return replace(graph, start=write(graph.start), nodes=nodes)
