"""A structure that is outlined in some frames of each recording."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part("chordae.tasks.masks.labels:MasksLabels"),
    loss=Part("chordae.tasks.masks.loss:MasksLoss"),
    scores=Part("chordae.tasks.masks.scores:MasksScores"),
    metrics=Part("chordae.tasks.masks.metrics:MasksMetrics"),
    report=Part("chordae.tasks.masks.report:MasksReport"),
    gate=Part("chordae.tasks.masks.gate:MasksGate"),
    gate_params=Part("chordae.tasks.masks.gate_params:MasksGateParams"),
    drift=Part("chordae.tasks.masks.drift:MasksDrift"),
    observations=Part("chordae.tasks.masks.observations:MasksObservations"),
    transport=Part("chordae.tasks.masks.transport:MasksTransport"),
)
