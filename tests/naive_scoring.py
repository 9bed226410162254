"""A frozen Markov chain and the summary of a sequence, by their definitions."""

import math
from collections import Counter


def steps(sequence, order):
    """Each known symbol, after the `order` before it, oldest first, with None before the start."""
    padded = [None] * order + [symbol for symbol in sequence if symbol is not None]
    return [tuple(padded[t : t + order + 1]) for t in range(len(padded) - order)]


def transition_counts(sequences, order):
    return Counter(step for sequence in sequences for step in steps(sequence, order))


def markov_losses(training, order, alphabet, sequence):
    """Each round's loss, or None if its symbol is missing."""
    counts, losses = transition_counts(training, order), []
    known = iter(steps([symbol if symbol in alphabet else None for symbol in sequence], order))
    for symbol in sequence:
        if symbol is None:
            losses.append(None)
        elif symbol not in alphabet:
            losses.append(30)
        else:
            step = next(known)
            total = sum(counts[(*step[:-1], other)] for other in alphabet)
            losses.append(-math.log((counts[step] + 0.5) / (total + len(alphabet) / 2)))
    return losses


def summary(losses):
    """The rounds, their loss, and the greatest loss of one."""
    scored = [loss for loss in losses if loss is not None]
    return len(scored), sum(scored), max(scored, default=None)
