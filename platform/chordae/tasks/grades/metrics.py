"""The metrics of grades. Each cut, "at least this grade", is also a binary label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.jackknife import jackknife_metric
from chordae.evaluation.metric import CORRELATION, HIGHER, SHARE
from chordae.evaluation.rater_agreement import Ratings
from chordae.tables.table import Table
from chordae.tasks.classes.metrics import METRICS, ClassesMetrics
from chordae.tasks.classes.sample import class_arrays, or_else
from chordae.tasks.classes.scores import ORDER_PREFIX
from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.grades import sample
from chordae.tasks.grades.cuts import cut_labels, expected_grade
from chordae.tasks.grades.labels import parse_grades
from chordae.tasks.grades.options import stated_order
from chordae.tasks.grades.order import grade_key, write_order
from chordae.tasks.grades.sample import GradesSample
from chordae.tasks.grades.scores import GradesScores
from chordae.tasks.scores import Calibrators
from chordae.tasks.task import Target

KAPPA = or_else(
    sample.kappa_bounds,
    jackknife_metric(
        "kappa_quadratic", "Quadratic kappa", HIGHER, sample.kappa_quadratic, key=True, limits=CORRELATION
    ),
)


class GradesMetrics(ClassesMetrics):
    metrics = (
        KAPPA,
        or_else(
            sample.within_one_bounds,
            jackknife_metric(
                "within_one", "Within one grade", HIGHER, sample.within_one, key=True, limits=SHARE
            ),
        ),
        jackknife_metric(
            "spearman", "Spearman", HIGHER, sample.spearman, key=True, limits=CORRELATION, within_folds=True
        ),
        # These ignore how far off a call is, and most are undefined without every grade.
        *(replace(metric, key=False, compared=metric.name == "accuracy") for metric in METRICS),
    )
    columns_needed = "the same with --grades LABEL=A,B,C, if the classes are ordered"
    is_ordered, noun = True, "grade"
    platt_note = (
        "For grades, Platt scaling is one slope with an intercept for each cut, so the cuts never cross. "
        "Calls are made on the raw scores."
    )

    @property
    def binary_labels(self) -> dict[str, np.ndarray]:
        positions = np.arange(len(self.target.classes))
        return {label: positions > below for below, label in enumerate(cut_labels(self.target))}

    def stated_target(self, table: Table) -> Target:
        label, order = self.target.name, stated_order(table, self.target.name)
        scored = {grade_key(name): name for name in self.target.classes}
        if len(order) != len(self.target.classes) or scored.keys() != set(map(grade_key, order)):
            raise InputError(
                f"{table.path}: the grades of {label!r} are given as {', '.join(order)}, but its "
                f"probabilities are in {', '.join(self.scores.score_columns)}. Each grade needs one column."
            )
        return replace(self.target, classes=tuple(scored[grade_key(name)] for name in order))

    def parse(self, table: Table) -> dict[str, pd.Series]:
        order = pd.Series(write_order(self.target.classes), table.frame.index, "str")
        return super().parse(table) | {ORDER_PREFIX + self.target.name: order}

    def truth(self, rows: pd.DataFrame) -> pd.Series:
        keys = {name: grade_key(name) for name in self.target.classes}
        return rows[self.scores.truth_column].map(keys)

    def ratings(self, labelled: LabelledRows, calls: Mapping[str, pd.Series]) -> Ratings:
        truth, _, model = class_arrays(labelled.rows, self.target.name, self.target.classes)
        positions = {name: place for place, name in enumerate(self.target.classes)}
        readers = {reader: called.map(positions).to_numpy(float) for reader, called in calls.items()}
        return Ratings(KAPPA.name, KAPPA.title, sample.quadratic_kappa, truth, model, readers)

    def together(self, patient: np.ndarray, columns: dict[str, np.ndarray]) -> GradesSample:
        # Rounded, so that expected grades that are equal as written tie.
        target, expected = self.target, {"predicted": expected_grade(columns["scores"]).round(13)}
        return GradesSample(
            target.kind, target.name, self.metrics, patient, columns | expected, target.classes
        )

    def _spelt(self, other: Target) -> Sequence[str]:
        if list(map(grade_key, other.classes)) != list(map(grade_key, self.target.classes)):
            ours, theirs = (write_order(each.classes) for each in (self.target, other))
            raise InputError(
                f"one table orders the grades of {other.name!r} as {ours}, and the other as {theirs}. "
                "Give the right order with --grades."
            )
        return other.classes

    def _log_odds(self, calibrators: Calibrators, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        return GradesScores.of(self.target).cut_log_odds(rows, calibrators)

    def _class_names(self, table: Table, column: str) -> pd.Series:
        return parse_grades(table, column, self.target.classes, self.coding)
