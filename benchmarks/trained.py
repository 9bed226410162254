"""Trained models and large alphabets: losses against two plain scripts, and how auto's time follows the alphabet."""

import math
import re
import time
from collections import Counter, defaultdict
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

import dgprune

from timing import data_folder, seconds


def kneser_ney(words, order=2, discount=0.9):
    """Interpolated trigrams, learning as they go. Returns bits a word."""
    counts, totals, symbols, bits = defaultdict(Counter), Counter(), len(set(words)), 0.0
    for t, word in enumerate(words):
        contexts, chance = [tuple(words[t - length : t]) for length in range(min(order, t) + 1)], 1 / symbols
        for context in filter(totals.get, contexts):
            seen = counts[context]
            chance = (max(seen[word] - discount, 0) + discount * len(seen) * chance) / totals[context]
        bits -= math.log2(chance)
        for context in reversed(contexts):
            counts[context][word] += 1
            totals[context] += 1
            if counts[context][word] > 1:
                break
    return bits / len(words)


def witten_bell(training, sessions, order=4):
    """The columns of `score` that rank sessions, for a chain whose history is padded at the start."""

    def steps(session):
        padded = [None] * order + session
        for t, event in enumerate(session, order):
            yield [tuple(padded[t - length : t]) for length in range(order + 1)], event

    counts = defaultdict(Counter)
    for contexts, event in (step for session in training for step in steps(session)):
        for context in contexts:
            counts[context][event] += 1

    def loss(contexts, event):
        chance = 1 / (len(counts[()]) + 1)
        for seen in filter(None, map(counts.get, contexts)):
            chance = (seen[event] + len(seen) * chance) / (seen.total() + len(seen))
        return -math.log(chance)

    losses = [[loss(*step) for step in steps(session)] for session in sessions]
    total, rounds, worst = (np.array(list(map(kind, losses))) for kind in (sum, len, max))
    return {"loss": total, "rounds": rounds, "bits_per_symbol": total / rounds / math.log(2), "worst_loss": worst}


def sessions():
    training, normal, abnormal = (
        [line.split() for line in (data_folder() / "sessions" / f"hdfs-{part}.txt").read_text().splitlines()]
        for part in ("train", "normal", "abnormal")
    )
    is_abnormal = np.repeat([False, True], [len(normal), len(abnormal)])

    def ours(model):
        return dgprune.score(dgprune.train(model, sequences=training), sequences=normal + abnormal)

    scripts = {"auto": partial(ours, "auto"), "kn:16": partial(ours, "kn:16"), "kn:4": partial(ours, "kn:4")}
    scripts["Witten-Bell"] = partial(witten_bell, training, normal + abnormal)
    print("model: bits a symbol on the normal sessions; AUC of loss, bits_per_symbol and worst_loss; seconds")
    for (name, script), spent in zip(scripts.items(), seconds(*scripts.values()), strict=True):
        scores = script()
        bits = scores["loss"][~is_abnormal].sum() / scores["rounds"][~is_abnormal].sum() / math.log(2)
        areas = (roc_auc_score(is_abnormal, scores[column]) for column in ("loss", "bits_per_symbol", "worst_loss"))
        print(f"{name}: {bits:.3f}; {' '.join(f'{area:.3f}' for area in areas)}; {spent:.2f}", flush=True)


def words():
    print("text: bits a word of auto, kn:16 and the script; times as fast as the script for auto and kn:2")
    for name in ("book1", "book2", "news"):
        text = re.findall("[a-z]+", (data_folder() / "calgary" / name).read_text("latin-1").lower())
        ours = " ".join(f"{dgprune.evaluate(model, text).bits_per_symbol:.3f}" for model in ("auto", "kn:16"))
        theirs, *times = seconds(
            partial(kneser_ney, text), *(partial(dgprune.train, m, text) for m in ("auto", "kn:2"))
        )
        print(
            f"{name}: {ours} {kneser_ney(text):.3f}; {' '.join(f'{theirs / each:.1f}' for each in times)}", flush=True
        )


def alphabets(rounds=10**6):
    sizes, draws = (4, 16, 60, 61, 256, 10_000, 65_536), np.random.default_rng(0).zipf(1.2, rounds)
    runs = (partial(dgprune.evaluate, "auto", draws % size, alphabet=range(size)) for size in sizes)
    times = seconds(*runs, repeats=2, clock=time.process_time)
    print(
        "auto's time over that at 4 symbols:", *(f"{n}: {t / times[0]:.1f};" for n, t in zip(sizes, times, strict=True))
    )


def scoring(count=10**5):
    random = np.random.default_rng(0)
    sequences = [(random.zipf(1.5, random.integers(3, 20)) % 12).tolist() for _ in range(count)]
    for model in ("auto", "vlmm:8", "markov:2"):
        learn = partial(dgprune.train, model, sequences=sequences)
        learning, scored = seconds(learn, partial(dgprune.score, learn(), sequences=sequences))
        print(f"{model}: scoring {count:,} short sequences takes {scored / learning:.2f} of the time to learn them")


if __name__ == "__main__":
    sessions()
    words()
    alphabets()
    scoring()
