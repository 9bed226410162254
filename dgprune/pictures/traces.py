"""What the charts of a run over time are drawn from."""

from dataclasses import dataclass

from dgprune.data.tables import Array


@dataclass
class Trace:
    """A run, thinned to what a chart can show."""

    regrets: list[tuple[int, float, float]]  # rounds so far, the regret to the best so far, and its bound
    calibration: Array  # by bin of forecast: how many, their sum, and how many came true
    experts: list[str]
    weights: Array  # the mean in each stretch of rounds, for those experts
