"""A label with one of several ordered grades."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part("chordae.tasks.grades.labels:GradesLabels"),
    loss=Part("chordae.tasks.grades.loss:GradesLoss"),
    scores=Part("chordae.tasks.grades.scores:GradesScores"),
    metrics=Part("chordae.tasks.grades.metrics:GradesMetrics"),
    report=Part("chordae.tasks.grades.report:GradesReport"),
    gate=Part("chordae.tasks.grades.gate:GradesGate"),
    gate_params=Part("chordae.tasks.grades.gate_params:GradesGateParams"),
    drift=Part("chordae.tasks.grades.drift:GradesDrift"),
    transport=Part("chordae.tasks.grades.transport:GradesTransport"),
    findings=Part("chordae.tasks.grades.findings:GradesFindings"),
)
