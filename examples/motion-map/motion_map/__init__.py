"""Classifies an examination from how bright each pixel of its clips is, and how much it varies."""

from pathlib import Path

from pydantic import PositiveInt

from chordae.pipeline import ModelParams, Part, Pipeline


class Params(ModelParams):
    width: PositiveInt = 8


pipeline = Pipeline(
    presets=Path(__file__).parent / "presets",
    preparation_params=Part("chordae.features.params:Preparation"),
    model_params=Part("motion_map:Params"),
    synthesise=Part("motion_map.synthetic:synthesise"),
    representation=Part("motion_map.maps:MAPS"),
    method=Part("motion_map.method:MotionMethod"),
    export=Part("motion_map.export:export"),
)
