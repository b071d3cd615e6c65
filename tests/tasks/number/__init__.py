"""A bare task of numbers. `test_new_task.py` adds it to a copy of chordae."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part(f"{__name__}.parts:NumberLabels"),
    loss=Part(f"{__name__}.loss:NumberLoss"),
    scores=Part(f"{__name__}.parts:NumberScores"),
    metrics=Part(f"{__name__}.parts:NumberMetrics"),
    report=Part("chordae.tasks.report:Report"),
    gate=Part(f"{__name__}.parts:NumberGate"),
    gate_params=Part(f"{__name__}.gate_params:NumberGateParams"),
    drift=Part("chordae.tasks.drift:Drift"),
)
