"""The report on a combination of experts, on one screen."""

from typing import NamedTuple

from dgprune import text
from dgprune.data.tables import Array
from dgprune.experts.comparators import Best, Expert, ExpertSequence, Mixture, Part, PlainMean
from dgprune.runs.report import Report
from dgprune.runs.report_text import heading, infinite_note, metrics_lines

_MOST_ROWS = 10
_NOTABLE_GAP = 1e-6


class Findings(NamedTuple):
    """What a report on experts found in hindsight. Each is the report's attribute of that name."""

    best: Best
    best_expert: Expert
    experts: list[Expert]
    sleeper_rule: str | None
    all_asleep: int
    curve: Array | None
    mean: PlainMean | None
    parts: list[Part]


def expert_report_text(report: Report, found: Findings) -> str:
    """The losses, the verdict, the experts and the next forecast."""
    best, expert = found.best, found.best_expert
    losses = {"dgprune, online": report.loss} | ({"plain mean": found.mean.loss} if found.mean else {})
    losses[f"best expert, {text.clipped(expert.name, 50)}"] = expert.loss
    if not isinstance(best, Expert):
        losses[best.title] = best.loss
    table = [("", *text.loss_headings(report.loss_name))]
    table += [(name, *text.loss_cells(report.loss_name, loss, report.rounds)) for name, loss in losses.items()]
    lines = [*heading(report, text.counted(len(found.experts), "expert")), "", *text.columns(table), ""]
    lines += [*text.paragraph(report.verdict), *infinite_note(report), *_lead(report, found)]
    if isinstance(best, Mixture) and best.gap > _NOTABLE_GAP * max(best.loss, report.loss):
        lines.append(f"The best mixture is not exact: another may lose up to {text.number_text(best.gap)} less.")
    if found.sleeper_rule:
        lines += text.paragraph(
            f"Some experts sleep: {found.sleeper_rule}. The best expert's total takes dgprune's loss where it slept."
        )
    if found.all_asleep:
        lines.append(f"Every expert was asleep in {text.counted(found.all_asleep, 'round')}.")
        if report.alphabet is None and report.unscored:
            lines.append("A real outcome with no advice gets no forecast and no score.")
    lines += [*metrics_lines(report), "", *_experts(found)]
    if isinstance(best, ExpertSequence) and best.segments:
        shown = [f"{text.clipped(s.expert, 30)} {s.first:,}-{s.last:,}" for s in best.segments[: 2 * _MOST_ROWS]]
        if len(shown) < len(best.segments):
            shown.append("...")
        lines += ["", *text.paragraph(f"Segments: {'; '.join(shown)}")]
    if (curve := found.curve) is not None:
        counts = sorted({count for count in (0, 1, 2, 3, 5, 10, 20, 50) if count < len(curve)} | {len(curve) - 1})
        pairs = (f"{count}: {text.number_text(curve[count])}" for count in counts)
        lines += text.paragraph(f"Best loss by number of switches: {'; '.join(pairs)}")
    if report.next is not None:
        forecast = text.distribution_text(report.alphabet, report.next) if report.alphabet else f"{report.next:.6g}"
        lines += ["", f"{'Next prediction' if report.last_row is None else 'Prediction for the last row'}: {forecast}"]
    return "\n".join(lines)


def _lead(report: Report, found: Findings) -> list[str]:
    """Against the plain mean, and against each of auto's parts."""
    sentences = []
    if found.mean and (lead := found.mean.lead) is not None and report.rounds:
        sentences.append(f"Its lead over the plain mean is {text.number_text(lead)}")
        if interval := found.mean.interval:
            low, high = map(text.number_text, interval)
            doubt = ", so they cannot be told apart" if interval[0] <= 0 <= interval[1] else ""
            sentences[0] += f" (95% interval {low} to {high}){doubt}"
    if found.parts:
        each = (
            f"{part.name} {text.number_text(report.loss - part.loss)} ({text.number_text(part.bound)})"
            for part in found.parts
        )
        sentences.append(f"Regret to its parts, with their bounds: {', '.join(each)}")
    return [line for sentence in sentences for line in text.paragraph(f"{sentence}.")]


def _experts(found: Findings) -> list[str]:
    mixture = found.best.weights if isinstance(found.best, Mixture) else {}
    ranked = sorted(found.experts, key=lambda expert: (-round(mixture.get(expert.name, 0), 3), expert.loss))
    rows = [("expert", "rounds awake", "its loss", "regret to it", "bound", "in mixture" if mixture else "")]
    for expert in ranked[:_MOST_ROWS]:
        numbers = map(text.number_text, (expert.awake_loss, expert.regret, expert.bound))
        weight = f"{mixture[expert.name]:.3f}" if mixture else ""
        rows.append((text.clipped(expert.name, 52), f"{expert.awake_rounds:,}", *numbers, weight))  # type: ignore[arg-type]
    lines = text.columns(rows)
    if len(ranked) > _MOST_ROWS:
        lines.append(f"  ... and {text.counted(len(ranked) - _MOST_ROWS, 'more expert')}")
    return lines
