"""Does one spike train help to predict another? Simulated: A tends to fire two bins after B, and C is noise."""

import numpy as np

import dgprune

random = np.random.default_rng(0)
BINS = 50_000
trains = {name: random.random(BINS) < 0.1 for name in "BC"}
a = random.random(BINS) < np.where(np.roll(trains["B"], 2), 0.3, 0.05)

alone = dgprune.vlmm(6, decay=0.5)
for name in trains:
    _, second = dgprune.compare({"A": (a, trains)}, [alone, dgprune.vlmm(6, "y", name, decay=0.5)])
    helps, (low, high) = second.model == alone.name and second.told_apart, second.interval
    print(f"Does {name} help? {'yes' if helps else 'no'}: {second.model} is {low:.1f} to {high:.1f} nats behind")
