"""The metrics of grades. Each cut, "at least this grade", is also a binary label."""

from dataclasses import replace

import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.metric import HIGHER, Metric
from chordae.tables.table import Table
from chordae.tasks.classes.metrics import ClassesMetrics
from chordae.tasks.classes.scores import ORDER_PREFIX
from chordae.tasks.grades import sample
from chordae.tasks.grades.labels import parse_grades
from chordae.tasks.grades.options import stated_order
from chordae.tasks.grades.order import grade_key, write_order
from chordae.tasks.task import Target


class GradesMetrics(ClassesMetrics):
    metrics = (
        Metric(
            "kappa_quadratic",
            "Quadratic kappa",
            HIGHER,
            sample.kappa_quadratic,
            sample.kappa_interval,
            key=True,
        ),
        Metric("within_one", "Within one grade", HIGHER, sample.within_one, key=True),
        *ClassesMetrics.metrics,
    )
    columns_needed = "the same with --grades LABEL=A,B,C, if the classes are ordered"
    is_ordered = True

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

    def _class_names(self, table: Table, column: str) -> pd.Series:
        return parse_grades(table, column, self.target.classes)
