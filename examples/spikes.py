"""Does one spike train help to predict another? Simulated: A tends to fire two bins after B, and C is noise."""

import numpy as np

import dgprune

random = np.random.default_rng(0)
BINS = 50_000
trains = {name: random.random(BINS) < 0.1 for name in "BC"}
a = random.random(BINS) < np.where(np.roll(trains["B"], 2), 0.3, 0.05)

alone = dgprune.evaluate(dgprune.vlmm(6, decay=0.5), a).loss
for name in trains:
    gain = alone - dgprune.evaluate(dgprune.vlmm(6, "y", name, decay=0.5), a, trains).loss
    # Both losses are of honest forecasts, so the gain is the log of a likelihood ratio.
    print(f"Does {name} help? {'yes' if gain > np.log(100) else 'no'}: it saves {gain:.1f} nats")
