"""One model of every kind, and data that suits them all."""

from dataclasses import replace

import numpy as np

import dgprune
from dgprune.ensembles.auto import with_known
from dgprune.experts.method import Method
from dgprune.experts.methods import METHODS

GRAPH = """node s = learn if a > 0.5 and y[-2] == 1 then m else vlmm(3)
node m = learn if b[-1] < 0.4 then x else markov(1) at start learn
node x = learn"""
HISTORY = """node s = learn if mean(y, 3) by c > a - a[-1] then each(c, y[-1]) else m
node m = learn match since(b > 0.5) { < 2: each(max(y, 2)), 2: vlmm(2), else: x }
node x = learn"""
CORRECTING = """baseline a
node s = learn if b > 0.5 then m else vlmm(3)
node m = odds * 2 if y[-1] then x else each(c) at start 0.3
node x = learn"""
MANY = f"alphabet {', '.join(map(str, range(20)))}\n"


def numbered(size):
    return tuple(map(str, range(size)))


def settle(t):
    return 1 / (t + 1)


def stay(t):
    return t / (t + 1)


def mean(weights, advice):
    return weights @ advice


def reweigh(weights, advice, outcome):
    return weights * (advice if outcome else 1 - advice)


EDGES = [("draw", "A", 0.5), ("draw", "B", 0.5), ("A", "A", 0.9), ("A", "draw", 0.1)]
MODELS = {
    **{name: dgprune.model(name) for name in METHODS},
    **{
        name: dgprune.model(name)
        for name in ("vlmm:6", "vlmm:70,discount=0.9,share=0.1", "vlmm:5,discount=0.9", "markov:2")
    },
    **{
        name: dgprune.model(name)
        for name in ("ctw:6", "bytes:9", "lookup:2", "auto", "auto:bytes", "vlmm:4,loss=square")
    },
    **{name: dgprune.model(name) for name in ("vlmm:40,y,c", "seg:eta=1", "switching:over=markov:0..2")},
    "auto with known columns": with_known(dgprune.model("auto"), ["a", "c"]),
    "auto of 5 symbols": replace(with_known(dgprune.model("auto"), "all"), alphabet=tuple("01234")),
    "auto without a forest": replace(dgprune.model("auto"), forest=None),
    "graph": dgprune.parse(GRAPH),
    "graph with windows": dgprune.parse(HISTORY),
    "graph with a baseline": dgprune.parse(CORRECTING),
    "tree with a baseline": dgprune.parse("baseline c\nset discount = 0.9\nstart vlmm(4)"),
    "each": dgprune.each("c", "y[-1]"),
    "graph of 20 symbols": dgprune.parse(MANY + GRAPH),
    "combination of 20 symbols": dgprune.combine("fixed-share", over=[dgprune.parse(MANY + GRAPH), dgprune.ctw(2)]),
    "kn:3": dgprune.model("kn:3"),
    "kn of 20 symbols": dgprune.parse(MANY + "start kn(20)"),
    "fading tree of 300 symbols": replace(dgprune.model("vlmm:6,discount=0.001"), alphabet=numbered(300)),
    "combination of 300 symbols": replace(dgprune.model("switching:over=markov:0..1"), alphabet=numbered(300)),
    **{f"auto of {size} symbols": replace(dgprune.model("auto"), alphabet=numbered(size)) for size in (70, 300)},
    "auto of experts": dgprune.combine("auto"),
    **{f"{name} of 3 symbols": replace(dgprune.combine(name), alphabet=numbered(3)) for name in ("share-grid", "auto")},
    "hmm over models": dgprune.hmm("draw", {"A": dgprune.markov(0), "B": dgprune.markov(1)}, [*EDGES, ("B", "B", 1)]),
    "hmm": dgprune.hmm("draw", {"A": "a", "B": "b"}, [*EDGES, ("B", "B", 1)]),
    "hmm of functions": dgprune.hmm("draw", {"A": "a", "B": "b"}, [*EDGES, ("B", "B", stay), ("B", "draw", settle)]),
    "plug-in": dgprune.specialist_version(mean, reweigh),
}


def data_for(model, seed, rounds=40):
    random = np.random.default_rng(seed)
    ys = [
        None if random.random() < 0.1 else int(y)
        for y in random.integers(0, min(len(model.alphabet or "01"), 4), rounds)
    ]
    cells = np.where(random.random((rounds, 3)) < 0.25, np.nan, random.random((rounds, 3)))
    rows = [{"a": a, "b": b, "c": float(c > 0.5) * 0.9} for a, b, c in cells.tolist()]
    return ys, [with_distributions(model, row) for row in rows]


def with_distributions(model, x):
    """If the model combines forecasts of three symbols, each of a, b and c makes one."""
    if not (isinstance(model, Method) and len(model.alphabet or ()) > 2):
        return x
    shares = {f"{name}_{symbol}": share for name, p in x.items() for symbol, share in enumerate(split(p))}
    return x | shares


def split(p):
    return p, (1 - p) * 0.25, (1 - p) * 0.75
