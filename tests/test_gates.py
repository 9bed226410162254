"""The blend of auto for bytes."""

import naive_gates
import numpy as np
import pytest

import dgprune

BITS = np.unpackbits(np.frombuffer(b"It was the best of times, it was the worst of times. " * 3 + bytes(60), np.uint8))


@pytest.mark.parametrize("groups", [None, np.arange(len(BITS)) // 5 % 3])
def test_it_equals_its_definition(groups):
    report = dgprune.evaluate("auto:bytes", BITS, groups=groups)
    said = np.column_stack([dgprune.evaluate(member, BITS, groups=groups).p for member in report.model.members])
    p = naive_gates.blended(said, BITS.tolist(), [0] * len(BITS) if groups is None else groups)
    losses = {expert.name: expert.loss for expert in report.experts}
    assert losses["blend"] == pytest.approx(-np.log(np.where(BITS, p, 1 - p)).sum(), rel=1e-9)


def test_interleaved_groups_go_on_in_single_rounds_from_a_saved_state(tmp_path):
    ys, groups = BITS[:300], np.arange(300) // 5 % 7
    whole = dgprune.Predictor("auto:bytes", group="g").run(ys, {"g": groups})
    predictor = dgprune.Predictor("auto:bytes", group="g")
    p = predictor.run(ys[:23], {"g": groups[:23]}).tolist()
    predictor.save(tmp_path / "s")
    predictor = dgprune.Predictor.load(tmp_path / "s")
    for y, group in zip(ys[23:].tolist(), groups[23:].tolist(), strict=True):
        p.append(predictor.predict({"g": group}))
        predictor.update(y, {"g": group})
    assert p == whole.tolist()


@pytest.mark.parametrize(("name", "value"), [("gate_histories", 256), ("gate_histories", -1), ("gate_offsets", np.inf)])
def test_damaged_gates_are_refused(name, value):
    arrays = {name: array.copy() for name, array in dgprune.Predictor("auto:bytes").engine.arrays().items()}
    arrays[name].flat[0] = value
    with pytest.raises(dgprune.StateError, match="gates"):
        dgprune.Predictor("auto:bytes").engine.restore(arrays)
