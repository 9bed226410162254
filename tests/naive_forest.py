"""A forest's learning, as docs/auto.md words it. It is told each round's inputs, and the tests that the leaves took."""

import numpy as np


def softmax(scores):
    p = np.exp(scores - scores.max()) + 1e-7
    return p / p.sum()


class Node:
    def __init__(self, symbols, rounds=()):
        self.weight, self.test, self.children, self.rounds = 1.0, None, [], list(rounds)
        self.observed = sum((np.eye(symbols)[each.outcome] for each in rounds), np.zeros(symbols))
        self.expected = sum((each.base for each in rounds), np.zeros(symbols))

    def says(self, base, alpha):
        p = base * (self.observed + alpha) / (self.expected + alpha)
        return p / p.sum()


class Round:
    def __init__(self, values, base, outcome):
        self.values, self.base, self.outcome = values, base, outcome


def holds(test, values):
    number, low, high, codes = test
    value = values.get(number, np.nan)
    return bool(value == value and (codes >> int(value) & 1 if codes else low <= value <= high))


class Tree:
    def __init__(self, symbols, alpha, settings):
        self.root, self.alpha, self.settings = Node(symbols), alpha, settings

    def run(self, values, base, outcome, redraws):
        """Returns the forecast. Leaves the path, and what each node on it said."""
        self.path = [self.root]
        while self.path[-1].test:
            self.path.append(self.path[-1].children[holds(self.path[-1].test, values)])
        self.said = np.array([node.says(base, self.alpha) for node in self.path])
        weights = np.array([node.weight for node in self.path])
        p = weights @ self.said / weights.sum()
        weights *= self.said[:, outcome] / p[outcome]
        if redraws:
            weights += self.settings.share * (weights.mean() - weights)
        for node, weight in zip(self.path, weights, strict=True):
            node.weight = weight
            node.observed = node.observed * self.settings.discount + np.eye(len(base))[outcome]
            node.expected = node.expected * self.settings.discount + base
        self.path[-1].rounds.append(Round(values, base, outcome))
        return p

    def split(self, test):
        """Give the latest leaf a test. Returns the nats that it promises, to second order."""
        leaf, symbols = self.path[-1], len(self.root.observed)
        sides = [[each for each in leaf.rounds[-256:] if holds(test, each.values) == side] for side in (False, True)]
        leaf.test, leaf.children = test, [Node(symbols, side) for side in sides]

        def explained(rounds):
            p = np.array([leaf.says(each.base, self.alpha) for each in rounds]).reshape(-1, symbols)
            residual = (np.eye(symbols)[[each.outcome for each in rounds]] - p).sum(axis=0)
            return (residual**2 / ((p * (1 - p)).sum(axis=0) + 1)).sum() / 2 * (1 - 1 / symbols)

        return explained(sides[0]) + explained(sides[1]) - explained(sides[0] + sides[1])


class Regression:
    """An extended Kalman filter that keeps the diagonal. With two symbols, the first one's score stays at 0."""

    def __init__(self, symbols):
        self.weights, self.variances, self.free = {}, {}, np.array([symbols > 2, *[True] * (symbols - 1)])

    def run(self, terms, outcome):
        """`terms` has each weight's name, with its input, first variance and drift."""
        x, _, drift = np.array(list(terms.values())).T[:, :, None]
        weights = np.array([self.weights.get(name, 0.0 * self.free) for name in terms])
        variances = np.array([self.variances.get(name, first * self.free) for name, (_, first, _) in terms.items()])
        p = softmax((x * weights).sum(axis=0))
        residual, curvature = np.eye(len(p))[outcome] - p, p * (1 - p)
        damping = 1 / (1 + (curvature + 0.1 * abs(residual)) * (variances * x**2).sum(axis=0))
        weights += residual * damping * variances * x
        variances += drift * self.free * (x != 0) - curvature * damping * (variances * x) ** 2
        self.weights |= zip(terms, weights, strict=True)
        self.variances |= zip(terms, variances, strict=True)
        return p


class Blend:
    def __init__(self, settings):
        self.exponents, self.covariance = np.full(5, 0.2), settings.blend_variance * np.eye(5)
        self.drift = settings.blend_drift

    def run(self, said, outcome):
        logs = np.log(np.array(said) / np.array(said)[:, :1])
        p = softmax(self.exponents @ logs)
        curvature = logs @ (np.diag(p) - np.outer(p, p)) @ logs.T
        self.covariance = np.linalg.inv(np.linalg.inv(self.covariance + self.drift * np.eye(5)) + curvature)
        self.exponents = self.exponents + self.covariance @ (logs[:, outcome] - logs @ p)
        return p


class Forest:
    def __init__(self, symbols, settings):
        alphas = [settings.alpha, *[settings.correcting_alpha] * 3]
        self.layers = [[Tree(symbols, alpha, settings) for _ in range(settings.trees)] for alpha in alphas]
        self.trees = [tree for layer in self.layers for tree in layer]
        self.regression, self.blend, self.learned = Regression(symbols), Blend(settings), 0
        self.weights = np.array([*[0.25 / len(self.trees)] * len(self.trees), 0.75])

    def run(self, values, terms, outcome):
        """Returns the forecast, and learns the outcome."""
        means, forecasts = [self.regression.run(terms, outcome)], []
        for number, layer in enumerate(self.layers):
            base = means[[0, 1, 0, 3][number]] if number else np.ones_like(means[0]) / len(means[0])
            forecasts += [tree.run(values, base, outcome, self.learned % 8 == 0) for tree in layer]
            means.append(np.mean(forecasts[-len(layer) :], axis=0))
        forecasts = np.array([*forecasts, self.blend.run(means, outcome)])
        p = self.weights @ forecasts
        self.weights, self.learned = self.weights * forecasts[:, outcome] / p[outcome], self.learned + 1
        return p
