"""The metrics of grades. Each cut, "at least this grade", is also a binary label."""

from collections.abc import Sequence

from chordae.evaluation.metric import HIGHER, Metric
from chordae.tasks.classes.metrics import ClassesMetrics
from chordae.tasks.grades import sample


class GradesMetrics(ClassesMetrics):
    metrics = (
        Metric("kappa_quadratic", "Quadratic kappa", HIGHER, sample.kappa_quadratic, key=True),
        Metric("within_one", "Within one grade", HIGHER, sample.within_one, key=True),
        *ClassesMetrics.metrics,
    )

    @classmethod
    def is_marked(cls, label: str, columns: Sequence[str]) -> bool:
        return not super().is_marked(label, columns)
