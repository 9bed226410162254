"""Decision graphs that correct a baseline, slowly and plainly. Imports nothing from the package.

A fixed correction is the prediction ("odds", [a factor for each symbol]).
"""

from collections import defaultdict
from decimal import Decimal

import naive


def normalised(numbers):
    return [number / sum(numbers) for number in numbers]


def as_read(chances, symbols):
    """A missing baseline is uniform, and no symbol is impossible."""
    return normalised([max(Decimal(chance), Decimal("1e-6")) for chance in chances or [1] * symbols])


class Run(naive.Run):
    def __init__(self, graph, ys, rows, symbols=2, **options):
        """Each row has its `chances`: a probability for each symbol, or None."""
        self.expected = defaultdict(lambda: [Decimal(0)] * symbols)
        self.scored = defaultdict(list)  # the baseline and the outcome of the rounds along each edge
        self._baselines, self._seen = iter([as_read(row["chances"], symbols) for row in rows]), []
        super().__init__(graph, ys, rows, symbols, **{"alpha": 4} | options)

    def says(self, node):
        prediction = self.graph[node][0]
        if prediction == "learn":
            pairs = zip(self.counts[node], self.expected[node], strict=True)
            factors = [(count + self.alpha) / (expected + self.alpha) for count, expected in pairs]
        elif isinstance(prediction, tuple):
            factors = map(Decimal, prediction[1])
        else:
            return super().says(node)
        return normalised([chance * factor for chance, factor in zip(self.baseline, factors, strict=True)])

    def play(self, awake, y, learn):
        """Rounds are learned in the order in which they were forecast."""
        if not learn:
            self._seen.append(next(self._baselines))
        self.baseline = self._seen.pop(0) if learn else self._seen[-1]
        super().play(awake, y, learn)
        for edge in awake if y is not None else ():
            if learn:
                pairs = zip(self.expected[self.heads[edge]], self.baseline, strict=True)
                self.expected[self.heads[edge]] = [old * self.discount + new for old, new in pairs]
            else:
                self.scored[edge].append((self.baseline, y))

    def baseline_loss(self, edges):
        power = {"absolute": 1, "square": 2}.get(self.loss_name)
        rounds = [pair for edge in edges for pair in self.scored[edge]]
        return sum(float(abs(b[1] - y) ** power) if power else naive.nats(b[y]) for b, y in rounds)

    def terminal_edges(self, interior):
        return [edge for edge, head in self.heads.items() if edge[0] in (None, *interior) and head not in interior]
