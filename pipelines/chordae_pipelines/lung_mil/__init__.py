"""Pretrained encoders, feature normalisers and attention pooling for lung ultrasound."""

from pathlib import Path

from chordae.pipeline import Part, Pipeline

pipeline = Pipeline(
    presets=Path(__file__).parent / "presets",
    preparation_params=Part("chordae.features.params:Preparation"),
    model_params=Part(f"{__name__}.params:LungParams"),
    datasets={"covid-blues": Part(f"{__name__}.covid_blues:read")},
    synthesise=Part(f"{__name__}.synthetic:synthesise"),
    representation=Part("chordae.model.frozen_features:FROZEN_FEATURES"),
    method=Part(f"{__name__}.method:LungMethod"),
    export=Part(f"{__name__}.graphs:export"),
    planning=Part(f"{__name__}.planning:RULES"),
    sections=Part(f"{__name__}.report:sections"),
)
