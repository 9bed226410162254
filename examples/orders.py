"""Writes the simulated logs of docs/guide-log.md: a week of orders that went well, and a day with four faults."""

import csv
import random
from pathlib import Path


def order(draw):
    events = ["create"]
    while draw.random() < 0.5:
        events += [draw.choice(["add", "add", "remove"])]
    events += ["charge"]
    while draw.random() < 0.1:
        events += ["declined", "charge"]
    return [*events, "paid", *draw.sample(["pack", "invoice"], 2), "ship", "end"]


def write(path, orders, draw):
    """The orders overlap in time, as they would in a real log."""
    timed = []
    for name, events in orders.items():
        time = draw.uniform(0, len(orders))
        timed += [(time := time + draw.expovariate(0.5), name, event) for event in events]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("order", "event"), *(row[1:] for row in sorted(timed))])


draw = random.Random(0)
write(Path("week.csv"), {f"A{number}": order(draw) for number in range(5000)}, draw)
today = {f"B{number}": order(draw) for number in range(700)}
today["B100"].remove("paid")
today["B200"].insert(-1, "ship")
today["B300"] = ["create", "charge", "end"]
today["B400"].insert(-3, "timeout")
write(Path("today.csv"), today, draw)
