"""What `cohort` prints: one record, and the same as text."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cellmorph_cli.jobs.study.cohort import UNKNOWN, Study
from cellmorph_cli.learn.cohort.roc import Roc
from cellmorph_cli.report.text import aligned, one_line

log = logging.getLogger(__name__)

AUC = "auc", "auc_low", "auc_high"
RATES = "sensitivity", "specificity"

Record = Mapping[str, Any]


def curves(study: Study) -> dict[int, Roc]:
    """Of each outcome against the rest, where patients of both were tested."""
    labels, scores = study.labels[study.tested], study.probabilities[study.tested]
    present = np.unique(labels).tolist()
    return {n: Roc.of(scores[:, n], labels == n) for n in present if len(present) > 1}


def cohort_record(study: Study) -> Record:
    """With two outcomes the headline is the positive one's, and with more the mean of all."""
    model, pooled = study.model, study.pooled
    per_outcome = list(_per_outcome(study))
    if study.outcomes and not per_outcome:
        log.warning("no AUC, for it needs patients of two outcomes who are new to the model")
    positive = model.outcomes[model.positive] if len(model.outcomes) == 2 else None
    leading = [each for each in per_outcome if positive in (None, each["outcome"])]
    shares = {pool: round(member.share, 4) for pool, member in model.classifier.members.items()}
    return {
        "patients": len(pooled.patients),
        "cells": len(pooled.cells),
        "tested": int(study.tested.sum()),
        "column": study.outcomes and study.outcomes.column,
        "outcomes": model.outcomes,
        "positive": positive,
        "folds": study.plan and study.plan.folds,
        "repeats": study.plan and study.plan.repeats,
        **{
            key: _figure(np.mean([each[key] for each in leading])) if leading else None
            for key in (*AUC, *RATES)
        },
        "per_outcome": per_outcome,
        "pools": dict(sorted(shares.items(), key=lambda item: -item[1])),
        "without_cells": study.outcomes.without_cells if study.outcomes else [],
        "without_outcome": study.outcomes.without_outcome if study.outcomes else [],
        "scores": list(_scores(study)),
    }


def _per_outcome(study: Study) -> Iterator[Record]:
    labels, guesses = study.labels[study.tested], study.probabilities[study.tested].argmax(axis=1)
    for place, roc in curves(study).items():
        has, guessed = labels == place, guesses == place
        figures = roc.area, roc.low, roc.high, guessed[has].mean(), 1 - guessed[~has].mean()
        yield {
            "outcome": study.model.outcomes[place],
            "patients": int(has.sum()),
            **{key: _figure(v) for key, v in zip((*AUC, *RATES), figures, strict=True)},
        }


def _figure(value: float) -> float:
    """With digits to spare, for it is rounded again when shown: 14 of 17 is 82.4%."""
    return round(float(value), 6)


def _scores(study: Study) -> Iterator[Record]:
    names = study.model.outcomes
    for row, patient in enumerate(study.pooled.patients):
        probabilities, label = study.probabilities[row], study.labels[row]
        guess = probabilities.argmax()
        rounded = probabilities.round(6).tolist()
        yield {
            "patient": patient,
            "cells": study.pooled.sizes[row],
            "outcome": None if label == UNKNOWN else names[label],
            "guess": names[guess],
            "score": rounded[study.model.positive if len(names) == 2 else guess],
            "probabilities": dict(zip(names, rounded, strict=True)),
            "trained_on": bool(study.seen[row]),
        }


def method(record: Record) -> str:
    if record["folds"]:
        repeats = f", {record['repeats']} repeats" if record["repeats"] > 1 else ""
        return f"{record['folds']} folds of patients{repeats}"
    return f"scored by a saved model, with {record['tested']} patients tested"


def auc_text(record: Record) -> str:
    return f"{record['auc']:.3f} ({record['auc_low']:.3f} to {record['auc_high']:.3f})"


def score_rows(record: Record) -> list[list[str]]:
    """With their header."""
    names = [record["positive"]] if record["positive"] else record["outcomes"]
    rows = [["patient", "outcome", "guess", "cells", *(f"score for {name}" for name in names)]]
    for each in record["scores"]:
        scores = (f"{each['probabilities'][name]:.3f}" for name in names)
        rows.append(
            [each["patient"], each["outcome"] or "-", each["guess"], str(each["cells"]), *scores]
        )
    return rows


def outcome_rows(record: Record) -> list[list[str]]:
    """With their header."""
    return [["outcome", "patients", "AUC (95% limits)", *RATES]] + [
        [each["outcome"], str(each["patients"]), auc_text(each), *(f"{each[r]:.1%}" for r in RATES)]
        for each in record["per_outcome"]
    ]


def cohort_text(record: Record) -> str:
    scores = aligned(score_rows(record), left=(0, 1, 2))
    if record["auc"] is None:
        return scores
    about = f"{record['column']}: {record['patients']} patients, {record['cells']} cells"
    table = aligned(outcome_rows(record), left=(0,))
    return f"{scores}\n\n{one_line(about)}; {method(record)}\n{table}\nAUC {auc_text(record)}"
