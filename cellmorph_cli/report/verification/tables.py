"""The figures of `verify` in words and tables, for the terminal and the page alike."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.errors import listed
from cellmorph_cli.report.text import aligned, one_line
from cellmorph_cli.report.verification.by_cell import Figures

FEW_GROUPS = 10
MOST_NAMED = 3  # of the classes that cells were called, and of the paths
WIDTH = 100
PERCENT, POINTS, PLAIN, SIGNED = "{:.1%}", "{:+z.1%}", "{:z.2f}", "{:+z.1f}"


class Table(NamedTuple):
    title: str
    about: str
    rows: Sequence[Sequence[str]]  # the first holds the columns' names
    notes: Sequence[str] = ()


def as_text(figures: Figures) -> str:
    parts = [aligned(list(identity(figures).items()), left=[0, 1])]
    parts += [_wrapped(caveat) for caveat in caveats(figures)]
    for title, about, rows, notes in tables(figures):
        lines = [one_line(title), _wrapped(about), aligned(rows, left=[0]), *map(one_line, notes)]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def identity(figures: Figures) -> dict[str, str]:
    data = figures["data"]
    where = f"{listed(data['paths'], MOST_NAMED)} {data['selection']}".strip()
    compared = f"{figures['cells']:,} labelled cells"
    if figures["cells"]:
        compared += f" on {_so_many(figures['slides'], 'slide')}"
    left_out = [f"{figures[key]:,} {key}" for key in ("unlabelled", "skipped") if figures[key]]
    facts = {
        "Model": _model(figures["model"]),
        "Against": figures["against"] and _model(figures["against"]["model"]),
        "Data": f"{where} (fingerprint {data['fingerprint']})",
        "Compared": compared + f"; left out: {', '.join(left_out)}" * bool(left_out),
        "Date": f"{figures['date']}, cellmorph {figures['version']}",
    }
    return {name: legible(fact) for name, fact in facts.items() if fact}


def caveats(figures: Figures) -> Iterator[str]:
    if seen := figures["trained_on"]:
        yield (
            f"The model was trained on {seen['cells']:,} of the cells. They are kept out of every "
            f"other figure, for their agreement of {seen['agreement']:.1%} proves nothing."
        )
    if not figures["cells"]:
        yield "No cell is new to the model. Verify it on other patients."
        return
    if patients := figures["patients_trained_on"]:
        yield (
            f"It was trained on other cells of {legible(listed(patients))}, which flatters it. "
            "Leave each such patient out with --except patient=NAME."
        )
    if queued := figures["queued"]:
        yield (
            f"A review queue chose {queued:,} of these cells, so they are no fair sample and bias "
            "the figures. Verify on whole slides, and leave the queue's file out."
        )
    if undecided := figures["undecided"]:
        yield (
            f"A review left {_so_many(undecided, 'cell')} of these slides undecided. The page "
            "shows doubtful cells first, so the decided ones are no fair sample. Finish each slide."
        )
    if figures["grouped_by"] == "cell":
        yield "The cells come from one slide, so the intervals say nothing of other patients."
    elif figures["groups"] < FEW_GROUPS:
        groups = _so_many(figures["groups"], figures["grouped_by"])
        yield f"With only {groups}, the intervals may be too narrow."
    if figures["against"] and not figures["against"]["cells"]:
        yield "No cell is new to both models, so they cannot be compared."


def tables(figures: Figures) -> list[Table]:
    if not figures["cells"]:
        return []
    paired = [_paired(figures["against"])] if (figures["against"] or {}).get("cells") else []
    return [_overall(figures), *paired, _classes(figures), _lines(figures), _reasons(figures)]


def interval(figures: Figures, name: str, form: str = PERCENT) -> str:
    value, low, high = (figures[key] for key in (name, f"{name}_low", f"{name}_high"))
    return _between(value, low, high, form)


def _overall(figures: Figures) -> Table:
    rows = [
        ["", "value (95% interval)"],
        ["agreement", interval(figures, "agreement")],
        ["Cohen's kappa", interval(figures, "kappa", PLAIN)],
        ["unidentified", interval(figures, "unidentified")],
        ["agreement among the identified", interval(figures, "identified_right")],
    ]
    groups = _so_many(figures["groups"], figures["grouped_by"])
    about = (
        "Unidentified is scored like any other class, and each group, such as the neutrophils, is "
        f"one class. Intervals come from resampling the {groups}."
    )
    return Table("By cell", about, rows)


def _paired(against: Figures) -> Table:
    change = against["difference"]
    before = {entry["class"]: entry for entry in against["per_class"]}
    measures = [("agreement", against, change, "agreement")]
    measures += [("Cohen's kappa", against, change, "kappa")]
    measures += [("unidentified", against, change, "unidentified")]
    measures += [
        (f"{legible(entry['name'])}, sensitivity", before[entry["class"]], entry, "sensitivity")
        for entry in change["per_class"]
    ]
    rows = [["", "the other model", "this model", "difference (95% interval)"]]
    for title, theirs, difference, key in measures:
        form, signed = (PLAIN, "{:+z.2f}") if key == "kappa" else (PERCENT, POINTS)
        ours = None if difference[key] is None else theirs[key] + difference[key]
        values = _shown(theirs[key], form), _shown(ours, form), interval(difference, key, signed)
        rows.append([title, *values])
    verdict = "These cells do not show that either model agrees better with the labels."
    if (change["agreement_low"] or 0) > 0 or (change["agreement_high"] or 0) < 0:
        better = "better" if change["agreement"] > 0 else "worse"
        verdict = f"This model agrees {better} with the labels than the other does."
    about = f"On the {against['cells']:,} cells that are new to both. {verdict}"
    return Table(f"Against {legible(against['model']['name'])}", about, rows)


def _classes(figures: Figures) -> Table:
    measures = "sensitivity", "specificity", "precision"
    rows, notes = [["", "cells", *measures]], []
    for group in figures["per_class"]:
        members = [each for each in figures["per_member"] if each["group"] == group["class"]]
        for entry in group, *members:
            name, cells = legible(entry["name"]), f"{entry['cells']:,}"
            shares = [interval(entry, measure) for measure in measures]
            if not entry["assessed"]:
                shares = ["not assessed", "", ""]
            rows.append(["  " * (entry is not group) + name, cells, *shares])
            if entry["cells"] and not entry["assessed"] and (entry is group or group["assessed"]):
                notes.append(f"Not assessed, {name}: called {_called(entry)}")
    about = (
        "Sensitivity is of the cells with this label, specificity of those with another, and "
        "precision of those that the model gave this class."
    )
    return Table("By class", about, rows, notes)


def _lines(figures: Figures) -> Table:
    rows = [["", "slope", "intercept", "r", "bias (limits)", "within"]]
    for line in figures["per_line"]:
        values = [
            interval(line, "slope", PLAIN),
            interval(line, "intercept", "{:z.1f}"),
            _shown(line["correlation"], PLAIN),
            _between(line["bias"], line["limit_low"], line["limit_high"], SIGNED),
            _shown(line["within_limits"], "{:.0%}"),
        ]
        values = values if line["assessed"] else ["not assessed", "", "", "", ""]
        rows.append(["  " * line["member"] + legible(line["name"]), *values])
    about = (
        f"The model's count against the labels' on {_so_many(len(figures['per_slide']), 'slide')}, "
        "per 100 white cells: Passing-Bablok's slope and intercept, Pearson's r, Bland-Altman's "
        "bias and limits of agreement, and the slides within the labels' binomial (Rümke) limits."
    )
    notes = [
        f"Left out, for one of the counts has no white cell: {name}"
        for name in figures["slides_without_white_cells"]
    ]
    return Table("By slide", about, rows, notes)


def _reasons(figures: Figures) -> Table:
    rows, notes = [["", "by labels", "by model", "sensitivity", "specificity", "missed"]], []
    for entry in figures["per_reason"]:
        reason = legible(entry["reason"])
        marked = [str(entry[key]) for key in ("by_labels", "by_model")]
        shares = [interval(entry, key, "{:.0%}") for key in ("sensitivity", "specificity")]
        rows.append([reason, *marked, *shares, str(len(entry["missed"]))])
        for missed in entry["missed"]:
            fate = "marked for another reason" if missed["marked_otherwise"] else "NOT MARKED"
            notes.append(f"Missed, {reason}: {missed['slide']} ({fate})")
    limits = (
        f"{name.replace('_', '-')}={value:g}" for name, value in figures["thresholds"].items()
    )
    about = f"The slides that are marked for review, with the thresholds {', '.join(limits)}."
    return Table("Reasons to review", about, rows, notes)


def _called(entry: Figures) -> str:
    named = [f"{legible(each['name'])} {each['cells']:,}" for each in entry["called"][:MOST_NAMED]]
    others = sum(each["cells"] for each in entry["called"][MOST_NAMED:])
    return ", ".join(named) + f", others {others:,}" * bool(others)


def _model(model: Figures) -> str:
    return f"{model['name']} (preset {model['preset']}, fingerprint {model['fingerprint']})"


def _between(value: float | None, low: float | None, high: float | None, form: str) -> str:
    if low is None and high is None:
        return _shown(value, form)
    ends = (_shown(end, form).removesuffix("%") if end is not None else "?" for end in (low, high))
    return f"{_shown(value, form)} ({' to '.join(ends)})"


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def _so_many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _wrapped(text: str) -> str:
    return textwrap.fill(one_line(text), WIDTH)
