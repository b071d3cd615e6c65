"""A study in which every stage runs: on at most 64 pixels, for one epoch, with no search or variants."""

import inspect
from pathlib import Path

from chordae.pipeline import find_pipeline
from chordae.study.loading import load_study
from chordae.study.workspace.presets import commented_yaml

PIPELINES = ("lung-mil", "echo-hmil", "ecg-shd", "echo-seg")


def shorten(params: Path, name: str) -> None:
    studies = commented_yaml().load(params)
    study, recipe = studies[name], load_study(params, name).recipe({})
    study["model"] = recipe.model.model_dump(mode="json")
    study["train"] = recipe.train.model_dump(mode="json") | {"epochs": 1, "warmup_epochs": 0}
    study["search"], study["variants"], study["evaluate"]["contrasts"] = {}, {}, []
    if study["prepare"].get("size", 0) > 64:
        study["prepare"]["size"] = 64
    if study.get("pretrain"):
        study["pretrain"].update(epochs=1, warmup_epochs=0)
    commented_yaml().dump(studies, params)


def usual_patients(pipeline: str) -> int:
    """Those of its demo."""
    return inspect.signature(find_pipeline(pipeline).synthesise.load()).parameters["patients"].default
