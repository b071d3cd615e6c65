"""A label that is a measurement, such as ejection fraction or age."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part("chordae.tasks.number.labels:NumberLabels"),
    loss=Part("chordae.tasks.number.loss:NumberLoss"),
    scores=Part("chordae.tasks.number.scores:NumberScores"),
    metrics=Part("chordae.tasks.number.metrics:NumberMetrics"),
    report=Part("chordae.tasks.number.report:NumberReport"),
    gate=Part("chordae.tasks.number.gate:NumberGate"),
    gate_params=Part("chordae.tasks.number.gate_params:NumberGateParams"),
    drift=Part("chordae.tasks.number.drift:NumberDrift"),
    transport=Part("chordae.tasks.number.transport:NumberTransport"),
    findings=Part("chordae.tasks.number.findings:NumberFindings"),
)
