"""The figures of `train`, laid out for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from cellmorph_cli.report.text import aligned

MOST_NAMED = 20


def summary(figures: Mapping[str, Any]) -> str:
    return "\n".join(_lines(figures))


def _lines(figures: Mapping[str, Any]) -> Iterator[str]:
    errors, seen = figures["fold_errors"], figures.get("trained_on")
    if selected := figures.get("selected"):
        more = ", … (--json lists them all)" if len(selected) > MOST_NAMED else ""
        yield f"Selected on all cells: {', '.join(selected[:MOST_NAMED])}{more}"
    if repeats := figures.get("repeats"):
        yield f"{repeats['count']} repeats"
        yield f"Error: {_estimate(repeats['error'])}"
        yield f"Balanced accuracy: {_estimate(repeats['balanced_accuracy'])}"
        yield "\nThe first repeat"
    if seen:
        yield f"{seen['cells']} cells known from training: error {_percent(seen['error'])}"
    if figures["error"] is None:
        yield "No cell is new to the model." if seen else f"Fitted to {figures['cells']} cells."
    elif errors:
        yield f"{figures['cells']} cells, {len(errors)} folds, grouped by {figures['grouped_by']}"
        total, most, least = map(_percent, (figures["error"], max(errors), min(errors)))
        yield f"Error: total {total}, max {most}, min {least}"
        if left_out := figures.get("leave_one_out"):
            yield f"Leave-one-out error: {_estimate(left_out)}"
    else:
        yield f"{figures['cells']} cells new to the model: error {_percent(figures['error'])}"
    shown = figures if figures["error"] is not None else seen
    if shown:
        yield f"Balanced accuracy: {_percent(shown['balanced_accuracy'])}"
        measures = ["recall", "precision"]
        if shown["unidentified"] is not None:
            measures.append("counted")
            yield (
                f"Unidentified: {_percent(shown['unidentified'])}. Errors and recall score the "
                'guess; "counted" is the recall without those cells.'
            )
        yield "\nConfusion matrix (a row is a label, a column a guess)"
        rows = [["class", "name", "cells", *shown["classes"], *measures]]
        for entry, counts in zip(shown["per_class"], shown["confusion"], strict=True):
            about = [entry[key] for key in ("class", "name", "cells")]
            shares = [_percent(entry[key]) for key in measures]
            rows.append([*about, *(count or "." for count in counts), *shares])
        yield aligned(rows, left=[1])


def _estimate(estimate: Mapping[str, Any]) -> str:
    shares = estimate["mean"], estimate["deviation"], *estimate["interval"]
    text = "mean {}, standard deviation {}, 90% interval {} to {}".format(*map(_percent, shares))
    if values := estimate.get("values"):
        text += f", min {_percent(min(values))}, max {_percent(max(values))}"
    return text


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"
