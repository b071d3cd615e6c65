"""A bare task of numbers. `test_new_task.py` adds it to a copy of chordae."""

from chordae.core.parts import Part
from chordae.tasks.task import Task

task = Task(
    labels=Part(f"{__name__}.parts:ToyLabels"),
    loss=Part(f"{__name__}.loss:ToyLoss"),
    scores=Part(f"{__name__}.parts:ToyScores"),
    metrics=Part(f"{__name__}.parts:ToyMetrics"),
    report=Part("chordae.tasks.report:Report"),
    gate=Part(f"{__name__}.parts:ToyGate"),
    gate_params=Part(f"{__name__}.gate_params:ToyGateParams"),
    drift=Part("chordae.tasks.drift:Drift"),
)
