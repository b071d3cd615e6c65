"""The metrics of grades. Each cut, "at least this grade", is also a binary label."""

from collections.abc import Sequence

import pandas as pd

from chordae.evaluation.metric import HIGHER, Metric
from chordae.tables.table import Table
from chordae.tasks.classes.metrics import ClassesMetrics
from chordae.tasks.grades import sample
from chordae.tasks.grades.scores import ORDER_PREFIX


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

    @classmethod
    def is_marked(cls, label: str, columns: Sequence[str]) -> bool:
        return not super().is_marked(label, columns)

    def parse(self, table: Table) -> dict[str, pd.Series]:
        column = ORDER_PREFIX + self.target.name
        return super().parse(table) | {column: table.text(column)}
