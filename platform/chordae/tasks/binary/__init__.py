"""A label that is present or absent."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part("chordae.tasks.binary.labels:BinaryLabels"),
    loss=Part("chordae.tasks.binary.loss:BinaryLoss"),
    scores=Part("chordae.tasks.binary.scores:BinaryScores"),
    metrics=Part("chordae.tasks.binary.metrics:BinaryMetrics"),
    report=Part("chordae.tasks.binary.report:BinaryReport"),
    gate=Part("chordae.tasks.binary.gate:BinaryGate"),
    gate_params=Part("chordae.tasks.binary.gate_params:BinaryGateParams"),
    drift=Part("chordae.tasks.binary.drift:BinaryDrift"),
    transport=Part("chordae.tasks.binary.transport:BinaryTransport"),
    findings=Part("chordae.tasks.binary.findings:BinaryFindings"),
)
