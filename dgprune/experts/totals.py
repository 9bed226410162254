"""What a report can say of the experts and of their plain mean without the rounds themselves."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.experts.advice import Advice
from dgprune.experts.kernels.totals import TOTAL, add_rounds
from dgprune.runs.engine import stored
from dgprune.runs.intervals import LossBlocks, margin
from dgprune.specialists.losses import LOSS_NUMBERS
from dgprune.specialists.wide import stored_nats


class Totals:
    """Sums over the scored rounds, taken in their order, so that no bit depends on how they came."""

    def __init__(self, experts: int, loss_name: str) -> None:
        self._loss_name = loss_name
        # After the experts' records comes one for the plain mean, which is awake whenever anyone is.
        self._records, self._leads = np.zeros(experts + 1, TOTAL), LossBlocks()
        self._records["chance"] = 1.0
        self._idle = np.zeros(2)  # the scored rounds in which nobody was awake, and the method's loss in them

    def add(self, outcomes: Array, advice: Advice, losses: Array) -> None:
        """Take some rounds, with the method's loss in each."""
        values, row_step, expert_step = advice.flat
        leads, number = np.empty(len(losses)), LOSS_NUMBERS[self._loss_name]
        said = values, advice.who, advice.starts, row_step, expert_step
        add_rounds(*said, outcomes, losses, number, self._records, self._idle, leads)
        self._leads.add(leads)

    def copy(self) -> Totals:
        """Totals that later rounds do not change."""
        return deepcopy(self)

    @property
    def _losses(self) -> Array:
        records = self._records
        return stored_nats(records["chance"], records["sunk"]) + 0.0 if self._loss_name == "log" else records["loss"]

    @property
    def rounds(self) -> Array:
        """In how many each expert was awake."""
        return self._records["rounds"][:-1]

    @property
    def losses(self) -> Array:
        """Each expert's, in those rounds."""
        return self._losses[:-1]

    @property
    def method_awake(self) -> Array:
        """The method's loss in those rounds."""
        return self._records["method_awake"][:-1]

    @property
    def method_asleep(self) -> Array:
        """And in the others. That is a difference of two exact sums, which one wild round cannot swamp."""
        awake, whole = self._records[:-1], self._records[-1]
        finite = (whole["finite"] - awake["finite"]) + (whole["rounding"] - awake["rounding"])
        asleep: Array = np.where(awake["infinite"] < whole["infinite"], np.inf, np.maximum(finite, 0.0))
        return asleep + self.idle_loss

    @property
    def idle_loss(self) -> float:
        """The method's loss where nobody was awake."""
        return float(self._idle[1])

    @property
    def advised_rounds(self) -> int:
        """Those in which anyone was awake."""
        return int(self._records["rounds"][-1])

    @property
    def has_sleepers(self) -> bool:
        """Whether any expert slept."""
        return bool(self._idle[0] or (self.rounds < self.advised_rounds).any())

    @property
    def mean_loss(self) -> float:
        """That of the plain mean, which says what the method did if nobody is awake."""
        return float(self._losses[-1]) + self.idle_loss

    @property
    def margin(self) -> float | None:
        """Half the width of the 95% interval for the method's lead over the plain mean."""
        return margin(self._leads, self._leads.emptied())

    def arrays(self) -> dict[str, Array]:
        """As those of a state file."""
        return {"totals": self._records.copy(), "idle": self._idle.copy(), "leads": self._leads.sums.copy()}

    def restore(self, arrays: Mapping[str, Array], scored: int) -> None:
        """Take over the totals of so many rounds."""
        self._records = stored(arrays, "totals", TOTAL, self._records.shape)
        self._idle = stored(arrays, "idle", np.float64, (2,))
        self._leads.restore(stored(arrays, "leads", np.float64, self._leads.sums.shape), scored)
        fields = ("rounds", "chance", "sunk", "loss", "method_awake", "finite", "infinite")
        if (
            not all((self._records[name] >= 0).all() for name in fields)
            or self.advised_rounds + self._idle[0] != scored
        ):
            raise StateError("its totals of the experts' losses are impossible")
