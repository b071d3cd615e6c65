"""Segmentation of the left ventricle in echocardiographic video."""

from pathlib import Path

from chordae.pipeline import Part, Pipeline

# CAMUS's values, which the phantoms have too.
_HEART = {"cavity": "1", "myocardium": "2", "atrium": "3", "epicardium": "cavity+myocardium"}

pipeline = Pipeline(
    presets=Path(__file__).parent / "presets",
    preparation_params=Part(f"{__name__}.params:Preparation"),
    model_params=Part(f"{__name__}.params:SegParams"),
    datasets={
        "camus": Part(f"{__name__}.datasets.camus:read"),
        "echonet-dynamic": Part(f"{__name__}.datasets.echonet:read"),
    },
    synthesise=Part(f"{__name__}.synthetic.cohort:synthesise"),
    representation=Part(f"{__name__}.representation:GREY_FRAMES"),
    method=Part(f"{__name__}.method:SegMethod"),
    export=Part(f"{__name__}.graphs:export"),
    sections=Part(f"{__name__}.report:sections"),
    planning=Part(f"{__name__}.planning:RULES"),
    segments=True,
    structures={"camus": _HEART, "synthetic": _HEART},
    pretraining_params=Part(f"{__name__}.params:PretrainParams"),
    pretraining=Part(f"{__name__}.pretraining:Restoration"),
)
