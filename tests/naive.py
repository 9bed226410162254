"""Decision graphs, slowly and plainly, in decimal arithmetic. Imports nothing from the package.

A graph is {name: (prediction, choose, targets)} with its start first. `choose(row, history, t)` gives the branch.
A start leaf is a terminal node whose name is a tuple that ends with START.
"""

import itertools
import math
from collections import defaultdict
from decimal import Decimal

START = "start"


def edges_of(graph):
    """{(tail, branch): head} and each edge's depth, for the dummy edge and the reachable ones."""
    start = next(iter(graph))
    heads, depths, distance, queue = {(None, 0): start}, {(None, 0): 0}, {start: 0}, [start]
    for name in queue:
        for branch, target in enumerate(graph[name][2]):
            heads[name, branch], depths[name, branch] = target, distance[name] + 1
            if target not in distance:
                distance[target] = distance[name] + 1
                queue.append(target)
    return heads, depths


def is_start_leaf(name):
    return isinstance(name, tuple) and name[-1:] == (START,)


def nats(chance):
    return float(-chance.ln()) if chance else math.inf


def absolute_forecast(mean, eta):
    floor = math.exp(-eta)
    low, high = math.log(1 - mean + mean * floor), math.log((1 - mean) * floor + mean)
    return low / (low + high)


def square_forecast(weights, says, eta):
    mixed = [
        -math.log(sum(w * math.exp(-eta * (x - y) ** 2) for w, x in zip(weights, says, strict=True))) / eta
        for y in (0, 1)
    ]
    return min(1, max(0, 0.5 + (mixed[0] - mixed[1]) / 2))


class Run:
    def __init__(self, graph, ys, rows=None, symbols=2, warmup=0, groups=None, arrived=None, **settings):
        """`arrived` counts, for each row, the outcomes that are known when it is forecast. By default all are."""
        self.graph, self.symbols = graph, symbols
        defaults = {"decay": 1, "alpha": 0.5, "discount": 1, "share": 0}
        self.decay, self.alpha, self.discount, self.share = (Decimal(settings.get(k, v)) for k, v in defaults.items())
        self.loss_name, self.eta = settings.get("loss", "log"), settings.get("eta")
        self.heads, depths = edges_of(graph)
        priors = {edge: self.decay ** depths[edge] for edge, head in self.heads.items() if graph[head][0] != "none"}
        mass = sum(priors.values())
        self.priors = {edge: prior / mass for edge, prior in priors.items()}
        self.weights, self.edge_losses = dict(self.priors), dict.fromkeys(priors, 0.0)
        self.counts = defaultdict(lambda: [Decimal(0)] * symbols)
        self.outcomes = defaultdict(list)  # the scored ones along each edge
        self.unvisited = {edge for edge, head in self.heads.items() if is_start_leaf(head)}  # these do not count
        self.p, self.loss, self.rounds = [], 0.0, 0
        groups, histories, waiting = groups or [0] * len(ys), defaultdict(list), []
        for number, (y, group) in enumerate(zip(ys, groups, strict=True)):
            while len(waiting) > (number - arrived[number] if arrived else 0):
                awake, history, outcome, counts = waiting.pop(0)
                history += [outcome] * (outcome is not None)
                self.play(awake, outcome if counts else None, learn=True)
            t = groups[:number].count(group)
            path = self.walk(rows[number] if rows else {}, histories[group], t)
            awake = [edge for edge in path if edge in self.priors]
            for edge in path if y is not None and t >= warmup else ():
                self.outcomes[edge].append(y)
            self.play(awake, y if t >= warmup else None, learn=False)
            waiting.append((awake, histories[group], y, t >= warmup))

    @property
    def specialists(self):
        return len(self.priors) - len(self.unvisited)

    def walk(self, row, history, t):
        path = [(None, 0)]
        while self.graph[node := self.heads[path[-1]]][2]:
            path.append((node, self.graph[node][1](row, history, t)))
        return path

    def says(self, node):
        prediction, counts = self.graph[node][0], self.counts[node]
        if prediction == "learn":
            return [(count + self.alpha) / (sum(counts) + self.alpha * self.symbols) for count in counts]
        return list(map(Decimal, prediction if isinstance(prediction, list) else [1 - prediction, prediction]))

    def play(self, awake, y, learn):
        """Forecast and score a round, or else `learn` it."""
        said = {edge: self.says(self.heads[edge]) for edge in awake}
        total = sum(self.weights[edge] for edge in awake)
        basis = self.weights if total else self.priors
        shares = {edge: basis[edge] / sum(basis[other] for other in awake) for edge in awake}
        mean = [sum(shares[edge] * said[edge][symbol] for edge in awake) for symbol in range(self.symbols)]
        p = float(mean[1]) if self.symbols == 2 else list(map(float, mean))
        if self.loss_name == "absolute":
            p = absolute_forecast(p, self.eta)
        if self.loss_name == "square":
            p = square_forecast(list(map(float, shares.values())), [float(x[1]) for x in said.values()], self.eta)
        self.p += [] if learn else [p]
        if y is None:
            return
        power = {"absolute": 1, "square": 2}.get(self.loss_name)
        losses = {edge: float(abs(x[1] - y) ** power) if power else nats(x[y]) for edge, x in said.items()}
        if not learn:
            self.rounds += 1
            self.unvisited -= set(awake)
            self.loss += abs(p - y) ** power if power else nats(mean[y])
            for edge in awake:
                self.edge_losses[edge] += losses[edge]
            return
        factors = {edge: Decimal(math.exp(-self.eta * losses[edge])) if power else said[edge][y] for edge in awake}
        kept = sum(shares[edge] * factors[edge] for edge in awake)
        for edge in awake:
            if kept:
                spread = self.share * total * self.priors[edge] / sum(self.priors[other] for other in awake)
                self.weights[edge] = (1 - self.share) * self.weights[edge] * factors[edge] / kept + spread
            node = self.heads[edge]
            self.counts[node] = [
                count * self.discount + (symbol == y) for symbol, count in enumerate(self.counts[node])
            ]

    def pruning(self, interior):
        """(loss, terminal edges, bound) of the pruning with these interior nodes, or None if there is none."""
        if any(head in interior and tail not in (None, *interior) for (tail, _), head in self.heads.items()):
            return None
        ends = [edge for edge, head in self.heads.items() if edge[0] in (None, *interior) and head not in interior]
        if not all(edge in self.priors for edge in ends):
            return None
        ends = [edge for edge in ends if edge not in self.unvisited]
        loss = sum(self.edge_losses[edge] for edge in ends)
        mass = sum(prior for edge, prior in self.priors.items() if edge not in self.unvisited)
        bound = sum(nats(len(ends) * self.priors[edge] / mass) for edge in ends) + self.rounds * nats(1 - self.share)
        if self.loss_name == "absolute":
            bound = (self.eta * loss + bound) / (2 * math.log(2 / (1 + math.exp(-self.eta)))) - loss
        return loss, len(ends), bound / self.eta if self.loss_name == "square" else bound

    def prunings(self):
        inner = [node for node in set(self.heads.values()) if self.graph[node][2]]
        subsets = (frozenset(nodes) for size in range(len(inner) + 1) for nodes in itertools.combinations(inner, size))
        return {interior: found for interior in subsets if (found := self.pruning(interior))}

    def cheapest(self, penalty):
        prunings = self.prunings()
        costs = {interior: loss + penalty * size for interior, (loss, size, _) in prunings.items()}
        return min((interior for interior in costs if costs[interior] <= min(costs.values()) + 1e-9), key=len)

    def cheapest_in_tree(self, penalty, edge=(None, 0)):
        """The least loss + penalty x terminal edges, from the leaves up."""
        if edge in self.unvisited:
            return 0.0
        node = self.heads[edge]
        below = [self.cheapest_in_tree(penalty, (node, branch)) for branch in range(len(self.graph[node][2]))]
        return min(self.edge_losses.get(edge, math.inf) + penalty, sum(below) if below else math.inf)


def earlier(history, lag, before_start=None):
    return history[-lag] if lag <= len(history) else before_start


def full_tree(depth, symbols=2, inner="learn", ask=lambda row, history, t, level: earlier(history, level + 1)):
    """`ask` gives the symbol that the nodes of a level see, or None if they reach before the start."""
    graph = {}
    for level in range(depth + 1):

        def choose(row, history, t, level=level):
            symbol = ask(row, history, t, level)
            return symbols if symbol is None else symbol

        for context in itertools.product(range(symbols), repeat=level):
            if level == depth:
                graph[context] = ("learn", None, [])
            else:
                graph[context] = (inner, choose, [(*context, symbol) for symbol in [*range(symbols), START]])
                graph[(*context, START)] = ("learn", None, [])
    return graph


def contexts_of(sequences, depth):
    """Each outcome with its context, latest symbol first. One that is cut short ends with START."""
    return [(y, (*ys[:t][::-1], START)[:depth]) for ys in sequences for t, y in enumerate(ys)]


def deep_tree_losses(sequences, depth, symbols=2, decay=1, alpha=0.5, discount=1, share=0):
    """A tree too deep to build: a node for each visited context, with no chain compressed."""
    decay, alpha, discount, share = map(Decimal, (decay, alpha, discount, share))
    root, losses = {}, []
    for y, context in contexts_of(sequences, depth):
        path = [root]
        for symbol in context:
            path.append(path[-1].setdefault(symbol, {}))
        priors = [decay**level for level in range(len(path))]
        weights = [node.get("weight", prior) for node, prior in zip(path, priors, strict=True)]
        counts = [node.get("counts", [0] * symbols) for node in path]
        said = [(each[y] + alpha) / (sum(each) + alpha * symbols) for each in counts]
        total, mass = sum(weights), sum(priors)
        mean = sum(weight * x for weight, x in zip(weights, said, strict=True)) / total
        losses.append(nats(mean))
        for node, weight, x, prior, each in zip(path, weights, said, priors, counts, strict=True):
            node["weight"] = (1 - share) * weight * x / mean + share * total * prior / mass
            node["counts"] = [count * discount + (symbol == y) for symbol, count in enumerate(each)]
    return losses


def ctw_loss(sequences, depth, symbols, likeliest=False):
    """Minus the log of the weighted probability or, if `likeliest`, of its largest term."""
    split = Decimal(2) ** (1 - symbols)

    def estimated(rounds):
        counts, estimate = [0] * symbols, Decimal(1)
        for y, _ in rounds:
            estimate *= (counts[y] + Decimal("0.5")) / (sum(counts) + Decimal(symbols) / 2)
            counts[y] += 1
        return estimate

    def weighted(rounds, level):
        if level == depth or not rounds:
            return estimated(rounds) * (1 - split) if likeliest and level < depth else estimated(rounds)
        *groups, at_start = ([r for r in rounds if r[1][level] == symbol] for symbol in [*range(symbols), START])
        children = math.prod(weighted(group, level + 1) for group in groups) * estimated(at_start)
        terms = (1 - split) * estimated(rounds), split * children
        return max(terms) if likeliest else sum(terms)

    return nats(weighted(contexts_of(sequences, depth), 0))


def hull(points):
    """The corners of the lower convex hull of (size, loss), smallest first, as far as the least loss."""
    corners = []
    for size, loss in sorted(point for point in points if point[1] < math.inf):
        if corners and loss > corners[-1][1] - 1e-7:
            continue
        while len(corners) > 1:
            (first_size, first), (last_size, last) = corners[-2:]
            if last < first + (loss - first) * (last_size - first_size) / (size - first_size) - 1e-7:
                break
            corners.pop()
        corners.append((size, loss))
    return corners


def constant_loss(outcomes, loss_name):
    """The loss of the best constant forecast."""
    if loss_name == "log":
        return sum(math.log(len(outcomes) / outcomes.count(y)) for y in outcomes)
    mean = sum(outcomes) / max(len(outcomes), 1)
    return sum((y - mean) ** 2 if loss_name == "square" else abs(y - round(mean)) for y in outcomes)


def savings(run, interior, columns_of):
    """What the tests on each column save, node by node. `columns_of` gives the set that a node tests."""
    heads = {edge: head for edge, head in run.heads.items() if edge[0] in (None, *interior)}

    def is_counted(edge):
        if edge in run.priors:
            return True
        below = [other for other in heads if other[0] == heads[edge]]
        return list(heads.values()).count(heads[edge]) == 1 and all(map(is_counted, below))

    def loss(edge):
        return run.edge_losses[edge] if edge in run.priors else constant_loss(run.outcomes[edge], run.loss_name)

    teams = {node: frozenset([node]) for node in interior}
    for edge, head in heads.items():
        if edge[0] is not None and not is_counted(edge):
            team = teams[edge[0]] | teams[head]
            teams.update(dict.fromkeys(team, team))
    saved = defaultdict(float)
    for team in set(teams.values()):
        amount = sum(loss(edge) for edge, head in heads.items() if head in team and edge[0] not in team)
        amount -= sum(loss(edge) for edge, head in heads.items() if edge[0] in team and head not in team)
        columns = set().union(*map(columns_of, team))
        for column in columns:
            saved[column] += amount / len(columns)
    return saved


def metrics(forecasts, outcomes):
    """Brier score, accuracy and AUC. A forecast is the probability of 1, or a list with one for each symbol."""
    pairs = list(zip(forecasts, outcomes, strict=True))
    if isinstance(forecasts[0], list):
        brier = sum((q - (symbol == y)) ** 2 for p, y in pairs for symbol, q in enumerate(p))
        return brier / len(pairs), sum(p.index(max(p)) == y for p, y in pairs) / len(pairs), None
    wins = [(p > q) + (p == q) / 2 for p, y in pairs if y for q, z in pairs if not z]
    brier, correct = sum((p - y) ** 2 for p, y in pairs), sum((p > 0.5) == y for p, y in pairs)
    return brier / len(pairs), correct / len(pairs), sum(wins) / len(wins) if wins else None


def margin(differences):
    """Half the width of a 95% interval for their sum, from the periodogram at the four lowest frequencies."""
    angles = [2 * math.pi * t / len(differences) for t in range(len(differences))]
    sums = [
        sum(difference * wave(k * angle) for difference, angle in zip(differences, angles, strict=True))
        for k in (1, 2, 3, 4)
        for wave in (math.cos, math.sin)
    ]
    return 2.306004135204166 * math.sqrt(sum(each**2 for each in sums) / 4)


class KneserNey:
    """A node for every context, and a discount for every level."""

    def __init__(self, depth, symbols):
        self.depth, self.symbols = depth, symbols
        self.counts = defaultdict(lambda: defaultdict(int))
        self.discounts = [min(0.6 + 0.1 * level, 0.9) for level in range(depth + 1)]

    def path(self, history):
        context = (*reversed(history), START)[: self.depth]
        return [self.counts[context[:level]] for level in range(len(context) + 1)]

    def chance(self, history, symbol, discounts=None):
        seen = self.counts[()]
        chance = 1 / self.symbols if len(seen) == self.symbols else (symbol not in seen) / (self.symbols - len(seen))
        for counts, discount in zip(self.path(history), discounts or self.discounts, strict=False):
            if counts:
                own = counts[symbol] - discount if symbol in counts else 0
                chance = (own + discount * len(counts) * chance) / sum(counts.values())
        return chance * (1 - 1e-12) + 1e-12 / self.symbols

    def learn(self, history, symbol):
        """The chance is linear in each discount, so one difference gives its slope."""
        old, chance = list(self.discounts), self.chance(history, symbol)
        for level, discount in enumerate(old):
            slope = (chance - self.chance(history, symbol, [*old[:level], 0, *old[level + 1 :]])) / discount
            step = 0.05 * slope / chance * (discount * (1 - discount)) ** 2
            self.discounts[level] = min(max(discount + step, 0.02), 0.995)
        for counts in reversed(self.path(history)):
            counts[symbol] += 1
            if counts[symbol] > 1:
                break
