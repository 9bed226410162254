"""Models as JSON, for the header of a state file."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from dgprune.catalogue import combine
from dgprune.conditions.operands import Outcome
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import DEFAULT_OUTCOME, Comparison
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DgpruneWarning, StateError
from dgprune.experts.method import Method
from dgprune.experts.methods import AUTO
from dgprune.experts.methods.hmm import Hmm, hmm_of
from dgprune.experts.methods.plug_in import PlugIn
from dgprune.experts.suiting import for_real_outcomes, is_open
from dgprune.forests.model import Forest
from dgprune.graphs.dag import Node, StartLeaf
from dgprune.graphs.graph import Graph
from dgprune.graphs.language.parser import parse, parse_outcome
from dgprune.graphs.printer import graph_text
from dgprune.runs.model import Model, with_alphabet


def describe(model: Model) -> dict[str, Any]:
    """A model as JSON values."""
    outcome = condition_text(model.outcome or DEFAULT_OUTCOME)
    common: dict[str, Any] = {
        "name": model.name,
        "outcome": outcome,
        "alphabet": model.alphabet and list(model.alphabet),
    }
    if isinstance(model, Graph):
        text = graph_text(replace(model, outcome=None) if model.outcome == DEFAULT_OUTCOME else model)
        return common | {"graph": text, "padded": model.padded}
    if isinstance(model, Ensemble):
        members = [describe(member) for member in model.members]
        blend = model.blend and list(model.blend)
        common |= {"members": members, "method": describe(model.method), "blend": blend, "auto": model.auto}
        common |= {name: True for name in ("linear", "gated") if getattr(model, name)}
        return common | {"forest": model.forest.to_dict()} if model.forest else common
    assert isinstance(model, Method)
    experts = model.experts and list(model.experts)
    common |= {"kind": model.kind, "settings": dict(model.settings), "prior": model.prior, "experts": experts}
    if isinstance(model, Hmm):
        edges = [[tail, head, None if callable(chance) else chance] for tail, head, chance in model.edges]
        return common | {"start": model.start, "emits": dict(model.emits), "edges": edges}
    return common | {"loss": model.loss} if isinstance(model, PlugIn) else common


def _is_padded(graph: dict[str, Any]) -> bool:
    """Format 1 padded every history with the first symbol, and had no need to say so."""
    return bool(graph.get("padded", True))


def rebuild(description: dict[str, Any]) -> Model:
    """The model that `describe` described."""
    model: Model
    if "graph" in description:
        with warnings.catch_warnings(category=DgpruneWarning, action="ignore"):
            model = parse(description["graph"], str(description["name"]))
        if _is_padded(description):
            model = replace(model, padded=True)
    elif "members" in description:
        method, members = rebuild(description["method"]), tuple(map(rebuild, description["members"]))
        if not isinstance(method, Method) or not all(isinstance(member, Graph) for member in members):
            raise StateError("its combination of models is not one")
        blend = description["blend"] and tuple(map(float, description["blend"]))
        model = Ensemble(
            method=method,
            members=members,  # type: ignore[arg-type]
            blend=blend,
            linear=bool(description.get("linear")),
            gated=bool(description.get("gated")),
            auto=bool(description["auto"]),
            forest=Forest.of(description["forest"]) if "forest" in description else None,
            outcome=next((member.outcome for member in members if member.outcome), None),
            alphabet=next((member.alphabet for member in members if member.alphabet), None),
        )
    elif description["kind"] == "plug-in" or any(edge[2] is None for edge in description.get("edges", ())):
        raise StateError("its model holds Python functions, which no file can; pass that model to load()")
    elif description["kind"] == "hmm":
        model = hmm_of(description["start"], description["emits"], description["edges"])
    else:
        model = combine(
            description["kind"], experts=description["experts"], prior=description["prior"], **description["settings"]
        )
    if (outcome := parse_outcome(description["outcome"])) != (model.outcome or DEFAULT_OUTCOME):
        model = replace(model, outcome=outcome)
    return with_alphabet(replace(model, name=str(description["name"])), description["alphabet"])


def _essence(description: Any) -> Any:
    """A description without its names, and without the order of a graph's statements."""
    if isinstance(description, list):
        return list(map(_essence, description))
    if not isinstance(description, dict) or "outcome" not in description or "alphabet" not in description:
        return description
    essence = {key: _essence(value) for key, value in description.items() if key != "name"}
    if "graph" in description:
        lines = description["graph"].split("\n")
        starts = [
            line.split(" = ")[0].replace("node", "start", 1) for line in lines if line.startswith(("start ", "node "))
        ]
        essence["graph"], essence["padded"] = {*lines, starts[0]}, _is_padded(description)
    return essence


def _without_implied_start_leaf(node: Node) -> Node:
    """A match with no else, as it is in a padded graph."""
    cases = (isinstance(t, Comparison) and t.comparator == "==" and isinstance(t.operand, Outcome) for t in node.tests)
    return replace(node, start_leaf=None) if node.start_leaf == StartLeaf() and all(cases) else node


def _graph_as_saved(description: dict[str, Any], wanted: Graph) -> Graph:
    if "graph" not in description or not _is_padded(description):
        return wanted
    nodes = {name: _without_implied_start_leaf(node) for name, node in wanted.nodes.items()}
    return replace(wanted, nodes=nodes, padded=True)


def _as_saved(description: dict[str, Any], wanted: Model) -> Model:
    """`wanted` with what a state keeps for life: the padding of its graphs, and the names of its members."""
    if isinstance(wanted, Graph):
        return _graph_as_saved(description, wanted)
    if not isinstance(wanted, Ensemble) or len(description.get("members", ())) != len(wanted.members):
        return wanted
    names, prior = tuple(description["method"]["experts"]), wanted.method.prior
    if len(names) != len(wanted.method.experts or ()):
        return wanted
    if isinstance(prior, Mapping):
        saved_name = dict(zip(wanted.method.experts or (), names, strict=True))
        prior = {saved_name.get(name, name): weight for name, weight in prior.items()}
    members = tuple(map(_graph_as_saved, description["members"], wanted.members, strict=True))
    return replace(wanted, members=members, method=replace(wanted.method, experts=names, prior=prior))


def _refuse_other_known(saved: Model, wanted: Auto) -> None:
    """Naming no known columns leaves the state's as they are."""
    before = saved.forest.known if isinstance(saved, Ensemble) and saved.forest else ()
    if wanted.forest and wanted.forest.known and set(wanted.forest.known) != set(before):
        how = f"--known {before if before == 'all' else ','.join(before)}" if before else "no --known"
        raise StateError(f"it was made with {how}; give the same, or use another state file")


def matching(description: dict[str, Any], wanted: Model) -> Model:
    """`wanted`, with whatever the saved run settled, if it is the saved model."""
    if is_open(wanted) and (description.get("kind"), description["name"], wanted.name) == ("seg", AUTO, AUTO):
        wanted = for_real_outcomes(cast(Method, wanted))
    if wanted.alphabet is None and (wanted.infers_alphabet or is_open(wanted)):
        wanted = with_alphabet(wanted, description["alphabet"])
    if isinstance(wanted, Auto):
        # The saved members stay, whatever a later auto is made of.
        saved = rebuild(description) if description.get("auto") else None
        outcome = wanted.outcome or DEFAULT_OUTCOME
        if (
            saved
            and (saved.alphabet, saved.outcome or DEFAULT_OUTCOME) == (wanted.alphabet, outcome)
            and saved.name == wanted.name
        ):
            _refuse_other_known(saved, wanted)
            return saved
    elif _essence(describe(settled := _as_saved(description, wanted))) == _essence(description):
        return settled
    same_name = wanted.name == description["name"]
    other = "as it was before a change" if same_name else f"not {wanted.name!r}"
    raise StateError(f"it holds the model {description['name']!r}, {other}; use another file for this one")
