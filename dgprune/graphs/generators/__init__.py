"""The built-in generators: context trees that are never built in full. Each is one class."""

from dgprune.errors import ModelError, quoted, suggestion
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.generators.bytes import Bytes
from dgprune.graphs.generators.ctw import Ctw
from dgprune.graphs.generators.each import Each
from dgprune.graphs.generators.kn import KneserNey
from dgprune.graphs.generators.lookup import Lookup
from dgprune.graphs.generators.markov import Markov, Vlmm

GENERATORS: dict[str, type[Generator]] = {
    kind.name: kind for kind in (Vlmm, Markov, Bytes, Ctw, KneserNey, Lookup, Each)
}


def generator_named(name: str) -> type[Generator]:
    """The class of the generator that users call `name`."""
    if name not in GENERATORS:
        raise ModelError(f"unknown generator {quoted(name)}; {suggestion(name, GENERATORS)}")
    return GENERATORS[name]
