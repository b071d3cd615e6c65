"""A task is a kind of label: what is predicted, and how it is judged."""

from dataclasses import dataclass
from typing import ClassVar, Self

from chordae.core.params import Strict
from chordae.core.parts import Part

TASKS: dict[str, Part["Task"]] = {
    "binary": Part("chordae.tasks.binary:task"),
    "classes": Part("chordae.tasks.classes:task"),
    "grades": Part("chordae.tasks.grades:task"),
    "number": Part("chordae.tasks.number:task"),
    "masks": Part("chordae.tasks.masks:task"),
}


@dataclass(frozen=True)
class Task:
    """Each part subclasses the `TaskPart` in this package's module of the same name.

    Parts are references, so a stage imports, and reruns for changes in, only those that it uses.
    """

    labels: Part  # reading and checking a manifest's labels, and their strata for splits
    loss: Part  # the head's width and the loss. No other part imports torch
    scores: Part  # the columns of the predictions, and what is fitted on development scores
    metrics: Part  # reading anyone's predictions, their metrics, and paired comparisons
    report: Part  # its sections of the report
    gate: Part  # what a challenger must show
    gate_params: Part  # its margins in the `gate` section
    drift: Part  # what is watched once a model is in use
    observations: Part = Part("chordae.tasks.observations:Observations")  # noqa: RUF009  # what is logged
    transport: Part = Part("chordae.tasks.transport:Transport")  # noqa: RUF009  # what another site adds
    findings: Part = Part("chordae.tasks.findings:Findings")  # noqa: RUF009  # its results in a DICOM report


@dataclass(frozen=True)
class Target:
    """One thing that a model predicts: a label, or a mask."""

    name: str
    kind: str  # a key of TASKS
    classes: tuple[str, ...] = ()  # in order, where the task has any
    settings: Strict | None = None  # the task's own parameters, such as a mask's values

    @property
    def task(self) -> Task:
        return TASKS[self.kind].load()


@dataclass(frozen=True)
class TaskPart:
    """One part of a task, for one target. `Loss.of(target)` gives the `Loss` of that target's task."""

    field: ClassVar[str]  # of Task
    target: Target

    @classmethod
    def of(cls, target: Target) -> Self:
        return cls.for_kind(target.kind)(target)

    @classmethod
    def for_kind(cls, kind: str) -> type[Self]:
        """For what concerns all of a task's targets together, or comes before any is known."""
        return getattr(TASKS[kind].load(), cls.field).load()
