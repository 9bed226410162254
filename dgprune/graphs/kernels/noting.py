"""The note on a round of more than two symbols, in a time that follows the counts on its path."""

from dgprune.graphs.kernels.counters import MOST_DENSE, next_entry, symbol_of
from dgprune.graphs.kernels.layout import COUNTER, Path, State, Tables
from dgprune.graphs.kernels.styles import KNESER_NEY_TREE
from dgprune.jit.compiling import inlined, signed
from dgprune.specialists.rounds import beats, note_distribution


@inlined
def _lists_hold_all(graph: Tables, path: Path, written: int) -> bool:
    """Whether only the symbols in the path's lists of counts stand out from the smoothing."""
    listed = graph.symbols > MOST_DENSE and path.baseline is None and graph.style != KNESER_NEY_TREE
    for i in range(written if listed else 0):
        listed &= graph.edges[path.edges[i]].counter != 0
    return listed


@inlined
def note_mixed(
    graph: Tables, state: State, path: Path, written: int, count: int, smoothing: float, outcome: int
) -> None:
    """Note the forecast that gives each symbol `smoothing` more than `path.forecast` does, and clear that."""
    forecast, given = path.forecast, path.forecast[outcome] + smoothing
    squares, visited, beaten = 0.0, 0, False
    if _lists_hold_all(graph, path, written):
        forecast[outcome] = 0.0
        for i in range(count):
            counter = signed(graph.edges[path.edges[i]].counter if i < written else path.awake.offsets[i] + COUNTER)
            entry = next_entry(state.words, counter)
            while entry:
                symbol = symbol_of(state.words, entry)
                is_new = forecast[symbol] != 0.0  # or else an earlier list had it too
                chance, forecast[symbol] = forecast[symbol] + smoothing, 0.0
                # Arithmetic, because a branch would be mispredicted.
                squares += is_new * chance * chance
                visited += is_new
                beaten |= beats(chance, symbol, given, outcome)
                entry = next_entry(state.words, entry)
        squares += (graph.symbols - 1 - visited) * smoothing * smoothing
        beaten |= beats(smoothing, signed(0), given, outcome)
    else:
        for symbol in range(graph.symbols):
            chance, forecast[symbol] = 0.0 if symbol == outcome else forecast[symbol] + smoothing, 0.0
            squares += chance * chance
            beaten |= beats(chance, symbol, given, outcome)
    note_distribution(state.progress, state.progress.counts[0].scored, given, squares, beaten)
