"""A label with one of several exclusive classes."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part("chordae.tasks.classes.labels:ClassesLabels"),
    loss=Part("chordae.tasks.classes.loss:ClassesLoss"),
    scores=Part("chordae.tasks.classes.scores:ClassesScores"),
    metrics=Part("chordae.tasks.classes.metrics:ClassesMetrics"),
    report=Part("chordae.tasks.classes.report:ClassesReport"),
    gate=Part("chordae.tasks.classes.gate:ClassesGate"),
    gate_params=Part("chordae.tasks.binary.gate_params:BinaryGateParams"),
    drift=Part("chordae.tasks.classes.drift:ClassesDrift"),
    transport=Part("chordae.tasks.binary.transport:BinaryTransport"),
    findings=Part("chordae.tasks.classes.findings:ClassesFindings"),
)
