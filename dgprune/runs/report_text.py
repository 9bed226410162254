"""The sentences that every text report has."""

from dgprune import text
from dgprune.runs.metrics import Metrics
from dgprune.runs.report import Report


def heading(report: Report, size: str) -> list[str]:
    """What was read, and what ran on it."""
    rounds = text.counted(report.rounds, "round")
    if report.unscored:
        rounds += f" (and {report.unscored:,} not scored)"
    return [str(report.read), *text.paragraph(f"{text.one_line(report.model.name)}: {rounds}; {size}")]


def metrics_lines(report: Report) -> list[str]:
    """The metrics of the whole run and of its end, a line each."""
    lines = [f"Online: {scores}."] if (scores := _scores(report.metrics)) else []
    if last := report.last:
        total, mean = text.loss_cells(report.loss_name, last.loss, last.rounds)
        loss = f"loss {total}, {text.loss_headings(report.loss_name)[1]} {mean}"
        lines += text.paragraph(
            f"Last {text.counted(last.rounds, 'round')}: {', '.join(filter(None, [loss, _scores(last)]))}."
        )
    return lines


def _scores(metrics: Metrics) -> str:
    named = {"Brier": metrics.brier, "accuracy": metrics.accuracy, "AUC": metrics.auc}
    return ", ".join(f"{name} {text.mean_text(value)}" for name, value in named.items() if value is not None)


def _against(report: Report, rival: str) -> str:
    if (regret := report.regret) is None:
        return f"Both dgprune and {rival} have infinite loss"
    unit, side = " nats" if report.loss_name == "log" else "", "less" if regret < 0 else "more"
    return f"dgprune lost {text.number_text(abs(regret))}{unit} {side} than {rival} in hindsight"


def verdict(report: Report, rival: str) -> str:
    """One sentence on the loss against the best comparator and the bound."""
    regret, bound = report.regret, report.best.bound
    lost = _against(report, rival)
    if delay := report.options.delay:
        late = f"after each {text.one_line(delay)}" if isinstance(delay, str) else f"{text.counted(delay, 'row')} late"
        return f"{lost}. For both, outcomes arrived {late}; the bound does not cover a delay."
    if regret is None:
        return f"{lost}."
    if bound is None:
        return f"{lost}; no bound applies."
    state = "holds" if report.within_bound else "IS BROKEN"
    return f"{lost}; the proven bound on that regret is {text.number_text(bound)}, and {state}."


def infinite_note(report: Report) -> list[str]:
    """A line on the round that made the loss infinite, if one did."""
    first = report.first_infinite_round
    return [] if first is None else [f"The loss is infinite: the outcome of round {first:,} was given probability 0."]
