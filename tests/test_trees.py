import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune
from dgprune import limits
from dgprune.graphs.expansion import written_out

import naive
from helpers import PENALTY, close
from strategies import graph_settings, losses, sequences, several_sequences, tables


def assert_same_run(one, other):
    assert one.p == close(other.p)
    assert (one.specialists, one.start_loss, one.full_loss) == (
        other.specialists,
        close(other.start_loss),
        close(other.full_loss),
    )
    for a, b in ((one.best, other.best), (one.compact, other.compact)):
        assert (a.loss, a.terminal_edges, a.bound) == (close(b.loss), b.terminal_edges, close(b.bound))


def as_text(model):
    return dgprune.parse(str(written_out(model)))


@given(st.data(), st.sampled_from([(2, 5), (2, 2), (3, 3), (5, 2), (14, 2)]), st.booleans(), graph_settings)
def test_compressed_chains_equal_the_full_tree(data, size, markov, chosen):
    symbols, depth = size
    parts, warmup = data.draw(several_sequences(symbols, longest=60)), data.draw(st.sampled_from([0, 0, 1, 2]))
    chosen |= data.draw(losses) if symbols == 2 else {}
    model = (dgprune.markov if markov else dgprune.vlmm)(depth, **chosen)
    report = dgprune.evaluate(model, sequences=parts, alphabet=range(symbols), warmup=warmup)
    tree = naive.full_tree(depth, symbols, "none" if markov else "learn")
    groups = [number for number, part in enumerate(parts) for _ in part]
    slow = naive.Run(tree, np.concatenate(parts).tolist(), symbols=symbols, warmup=warmup, groups=groups, **chosen)
    assert (report.p, report.loss, report.specialists) == (close(np.array(slow.p)), close(slow.loss), slow.specialists)
    assert report.best.loss == close(slow.cheapest_in_tree(0))
    assert report.compact.loss + PENALTY * report.compact.terminal_edges == close(slow.cheapest_in_tree(PENALTY))
    assert report.within_bound


@settings(max_examples=30)
@given(st.data(), st.sampled_from([(2, 32), (2, 64), (2, 65), (2, 130), (3, 33), (17, 9)]), graph_settings)
def test_contexts_longer_than_a_word_equal_the_uncompressed_tree(data, size, chosen):
    symbols, depth = size
    parts = data.draw(several_sequences(symbols, longest=200))
    report = dgprune.evaluate(dgprune.vlmm(depth, **chosen), sequences=parts, alphabet=range(symbols))
    assert report.losses == close(np.array(naive.deep_tree_losses(parts, depth, symbols, **chosen)))
    assert report.within_bound


@given(st.sampled_from(["vlmm:4", "markov:3", "vlmm:0", "vlmm:2,y,a", "markov:1,b,y,a"]), tables(), graph_settings)
def test_a_generator_equals_its_written_out_file(name, table, chosen):
    model = dgprune.model(name).with_settings(**chosen)
    groups = np.arange(len(table[0])) // 11
    assert_same_run(*(dgprune.evaluate(each, *table, groups=groups) for each in (model, as_text(model))))


@given(tables(), graph_settings, st.booleans())
def test_a_context_of_columns_equals_the_full_tree(table, chosen, markov):
    def ask(row, history, t, level):
        lag = level // 2 + 1
        if level % 2:
            return naive.earlier(history, lag)
        return int(bool(rows[row["number"] - lag]["a"])) if lag <= t else None

    ys, rows = table[0], [{"a": row["a"], "number": number} for number, row in enumerate(table[1])]
    model = (dgprune.markov if markov else dgprune.vlmm)(2, "a", "y", **chosen)
    report = dgprune.evaluate(model, ys, rows, groups=np.arange(len(ys)) // 7)
    tree = naive.full_tree(4, 2, "none" if markov else "learn", ask)
    slow = naive.Run(tree, ys, rows, groups=[row // 7 for row in range(len(ys))], **chosen)
    assert (report.p, report.specialists) == (close(np.array(slow.p)), slow.specialists)
    assert report.best.loss == close(slow.cheapest_in_tree(0))


@given(st.data(), st.sampled_from([2, 3]), graph_settings)
def test_generator_targets_equal_the_same_graph_written_out(data, symbols, chosen):
    model = dgprune.parse(
        f"""alphabet {", ".join(map(str, range(symbols)))}
        node s = learn if a then m else vlmm(3)
        node m = learn if b > 0 then k else markov(1)
        node k = none if t % 2 == 0 then vlmm(2, a, b) else vlmm(1)"""
    ).with_settings(**chosen)
    table = data.draw(tables(symbols))
    groups = np.arange(len(table[0])) // 11
    assert_same_run(*(dgprune.evaluate(each, *table, groups=groups) for each in (model, as_text(model))))


def test_a_long_context_of_columns_equals_the_same_bits_as_outcomes():
    ys = np.tile(np.random.default_rng(0).integers(0, 2, 90), 6)
    groups = np.arange(len(ys)) // 180
    on_column = dgprune.evaluate(dgprune.vlmm(100, "a"), ys, {"a": ys}, groups=groups)
    assert_same_run(on_column, dgprune.evaluate("vlmm:100", ys, groups=groups))


@pytest.mark.parametrize("name", ["bytes:3,decay=0.8", "bytes:0"])
def test_bytes_equals_its_written_out_file(name):
    text, model = b"the cat sat on the mat; " * 9, dgprune.model(name)
    assert_same_run(dgprune.evaluate(model, text), dgprune.evaluate(as_text(model), text))


@pytest.mark.parametrize("depth", [11, 64, 70])
def test_bytes_reads_the_latest_byte_first_and_its_high_bit_first(depth):
    text = b"abracadabra, abracadabra! " * 3
    bits = np.unpackbits(np.frombuffer(text, np.uint8)).tolist()
    trees, expected = {}, []
    for t, y in enumerate(bits):
        context = [bit for start in range(t - t % 8 - 8, -1, -8) for bit in bits[start : start + 8]] + [0] * depth
        path = [
            trees.setdefault((*bits[t - t % 8 : t], None, *context[:level]), [1.0, 0.5, 0.5])
            for level in range(depth + 1)
        ]
        said = [node[1 + y] / (node[1] + node[2]) for node in path]
        mean = np.average(said, weights=[node[0] for node in path])
        expected.append(-math.log(mean))
        for node, x in zip(path, said, strict=True):
            node[0] *= x / mean
            node[1 + y] += 1
    assert dgprune.evaluate(f"bytes:{depth}", text).losses == close(np.array(expected))


@given(st.data(), st.sampled_from([(2, 0), (2, 6), (2, 70), (3, 4), (5, 3), (14, 2)]))
def test_ctw_equals_its_definition_and_finds_the_most_probable_tree(data, size):
    symbols, depth = size
    parts = data.draw(several_sequences(symbols, longest=80))
    report, ys = dgprune.evaluate(dgprune.ctw(depth), sequences=parts, alphabet=range(symbols)), np.concatenate(parts)
    assert report.loss == close(naive.ctw_loss(parts, depth, symbols))
    assert report.compact.loss + report.compact.bound == close(naive.ctw_loss(parts, depth, symbols, likeliest=True))
    given_to_outcomes = np.where(ys, report.p, 1 - report.p) if symbols == 2 else report.p[np.arange(len(ys)), ys]
    assert -np.log(given_to_outcomes).sum() == close(report.loss)


@given(sequences(), st.integers(0, 3))
def test_lookup_is_sabs_over_two_specialists_for_each_context(ys, order):
    contexts = [
        sum(naive.earlier(ys[:t], lag + 1, before_start=0) << lag for lag in range(order)) for t in range(len(ys))
    ]
    advice = {f"{c} says {y}": [y if c == now else None for now in contexts] for c in range(2**order) for y in (0, 1)}
    report = dgprune.evaluate(f"lookup:{order},eta=0.7", ys)
    assert report.p == close(dgprune.evaluate("sabs:eta=0.7", ys, advice).p)
    pairs = list(zip(contexts, ys, strict=True))
    assert report.best.loss == sum(min(pairs.count((c, 0)), pairs.count((c, 1))) for c in range(2**order))
    progress = 2 * math.log(2 / (1 + math.exp(-0.7)))
    assert report.best.loss + report.best.bound == close((0.7 * report.best.loss + 2**order * math.log(2)) / progress)
    assert report.within_bound


def test_the_compact_pruning_recovers_a_simulated_source():
    source = dgprune.parse(
        """node s = none if y[-1] then one else zero
        node zero = none if y[-2] then n01 else n00
        node n01 = none if y[-3] then n011 else n010
        node one = 0.3\nnode n00 = 0.8\nnode n010 = 0.1\nnode n011 = 0.6"""
    )
    samples = [dgprune.simulate(source, 20_000, seed=seed) for seed in range(20)]
    found = [dgprune.evaluate("vlmm:12", ys, warmup=12).compact.contexts for ys in samples]
    assert found.count(["1", "00", "010", "011"]) >= 18
    assert (dgprune.simulate(source, 100, seed=0) == samples[0][:100]).all()


def test_a_sample_follows_a_list_prediction():
    sample = dgprune.simulate(dgprune.parse('alphabet "a", "b", "c"\nnode n = [0.2, 0, 0.8]'), 5000, seed=0)
    assert ((sample == "a").mean(), (sample == "b").sum()) == (pytest.approx(0.2, abs=0.02), 0)


@pytest.mark.parametrize("ys", [[0] * 5000, [1] * 5000, [0, 1, 1] * 3000])
def test_the_greatest_depth_takes_constant_and_periodic_sequences(ys):
    report = dgprune.evaluate("vlmm:4096,decay=0.5", ys)
    assert report.specialists == 2**4097 - 1 + 4096
    assert report.to_dict()["specialists"] is None
    assert report.within_bound
    assert report.loss < 40


def test_a_markov_chain_of_high_order_builds_no_table():
    report = dgprune.evaluate("markov:4000", [1, 0, 1])
    assert (report.loss, report.best.terminal_edges, report.best.bound) == (close(3 * math.log(2)), 2**4000 + 3, 0)


def test_a_huge_markov_target_does_not_hide_the_rest_of_the_graph():
    model = dgprune.parse(
        "node s = none if a then markov(2000) else b\nnode b = 0.5 if y[-1] then l else r\nnode l = 0.1\nnode r = 0.9"
    )
    report = dgprune.evaluate(model, [1, 0] * 20, {"a": [0] * 40})
    assert (report.compact.interior, report.compact.terminal_edges) == (["s", "b"], 2**2000 + 2)


def test_thirty_seven_symbols_at_order_three():
    ys = list(range(37)) * 3
    report = dgprune.evaluate("markov:3", ys, alphabet=range(37))
    assert report.loss == close((3 + 37) * math.log(37) + 37 * math.log(19.5 / 1.5) + 34 * math.log(20.5 / 2.5))


@pytest.mark.parametrize(("ys", "symbols"), [([1], 2), ([0, 0], 2), (list(range(10)), 10)])
def test_a_sequence_shorter_than_the_depth(ys, symbols):
    assert dgprune.evaluate("vlmm:16", ys).losses == close(np.array(naive.deep_tree_losses([ys], 16, symbols)))


def test_scouting_a_large_tree_changes_nothing():
    ys = np.random.default_rng(0).integers(0, 2, 60_000)
    predictor = dgprune.Predictor("vlmm:30")
    for y in ys.tolist():
        predictor.update(y)
    assert predictor.report().loss == dgprune.evaluate("vlmm:30", ys).loss


@given(st.data(), st.sampled_from([2, 4]))
def test_auto_stays_within_its_bound_of_ctw(data, symbols):
    ys = data.draw(sequences(symbols))
    report = dgprune.evaluate("auto", ys, alphabet=range(symbols))
    baseline = report.experts[0]
    assert baseline.loss == close(dgprune.evaluate("ctw:16", ys, alphabet=range(symbols)).loss)
    assert all(expert.regret <= expert.bound for expert in report.experts)


def test_auto_uses_byte_contexts_on_bytes():
    text = b"It was the best of times, it was the worst of times. " * 20
    assert (
        dgprune.evaluate("auto", text).loss
        < dgprune.evaluate("auto", np.unpackbits(np.frombuffer(text, np.uint8))).loss
    )


def test_a_pruning_too_large_to_write_is_refused_before_any_of_it_is(monkeypatch):
    pruning = dgprune.evaluate("vlmm:6", np.random.default_rng(0).integers(0, 3, 400)).best
    nodes = len(pruning.graph().nodes)
    monkeypatch.setattr(limits, "NODES", nodes)
    assert len(pruning.graph().nodes) == nodes > 20
    monkeypatch.setattr(limits, "NODES", nodes - 1)
    with pytest.raises(dgprune.LimitError, match=f"this pruning has {nodes} nodes.*higher penalty"):
        pruning.graph()
