"""Each `paper` preset's training, on noise of the paper's shapes, or of tiny ones. Weights are random."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.pipeline import Pipeline
from chordae.tasks.data import Data
from chordae.tasks.masks.annotations import ED, ES, Annotation, run_length_boundaries
from chordae.training.plan import TrainingPlan
from chordae_pipelines import ecg_shd, echo_hmil, echo_seg, lung_mil

_DISTINCT = 48  # recordings, which the examinations share
_CLASSES = ("normal", "VSD", "ASD", "PDA")
_TINY_CISR = {"widths": [16, 16, 32, 32], "depths": [1] * 4, "focus_depths": [1, 1], "frames": 3}


def preset(pipeline: Pipeline) -> dict[str, Any]:
    """What it leaves to the search takes the first value."""
    sections = YAML(typ="safe").load(pipeline.presets / "paper.yaml")
    for section in (sections["model"], sections["train"]):
        section |= {
            key: next(iter(value.values()))[0] for key, value in section.items() if type(value) is dict
        }
    return sections


def paper_plans(*, tiny: bool, only: tuple[str, ...] = ("",)) -> Iterator[tuple[str, TrainingPlan]]:
    makers = {
        "lung-mil, 15 heads": lung_plan,
        **{f"echo-hmil, {name}": partial(triage_plan, name) for name in ("swin3d_t", "r2plus1d_18", "x3d_m")},
        "ecg-shd": ecg_plan,
        "echo-seg": segmentation_plan,
        "echo-seg, pretraining": partial(segmentation_plan, pretraining=True),
    }
    return ((name, make(tiny=tiny)) for name, make in makers.items() if name.startswith(only))


def lung_plan(*, tiny: bool) -> TrainingPlan:
    features = np.random.default_rng(0).normal(size=(_DISTINCT, 8, 32 if tiny else 1024)).astype(np.float32)
    cohort = _cohort(40 if tiny else 400, [f"site {site // 2}" for site in range(28)])
    return _plan(lung_mil.pipeline, cohort, features, Data(labels=("sick",)))


def triage_plan(backbone: str, *, tiny: bool) -> TrainingPlan:
    clips = _pixels((4, 32, 32, 3) if tiny else (64, 224, 224, 3))
    cohort = _cohort(160, ["A4C", "PLAX", "PSAX"] * 4, frames=clips.shape[1])
    cohort.examinations["diagnosis"] = pd.Categorical.from_codes(np.arange(160) // 5 % 4, _CLASSES)
    model = {"backbone": backbone, "weights": None} | (
        {"narrow": True, "clips": 1, "frames": 4} if tiny else {}
    )
    data = Data(labels=("diagnosis",), classes={"diagnosis": _CLASSES})
    return _plan(
        echo_hmil.pipeline, cohort, clips, data, model, {"batch_size": 2, "accumulation": 2} if tiny else {}
    )


def ecg_plan(*, tiny: bool, model: dict | None = None, train: dict | None = None) -> TrainingPlan:
    waveforms = np.random.default_rng(0).normal(size=(_DISTINCT, 12, 2500)).astype(np.float32)
    model = ({"width": 4, "blocks": [1] * 4} if tiny else {}) | (model or {})
    train = ({"batch_size": 8} if tiny else {}) | (train or {})
    return _plan(
        ecg_shd.pipeline,
        _cohort(10 if tiny else 400, [None]),
        waveforms,
        Data(labels=("sick",)),
        model,
        train,
    )


def segmentation_plan(*, tiny: bool, pretraining: bool = False, train: dict | None = None) -> TrainingPlan:
    side, sections = 64 if tiny else 224, preset(echo_seg.pipeline)
    outline = run_length_boundaries(np.hypot(*np.ogrid[-250:250, -250:250]) < 120)
    annotation = Annotation((500, 500), {0: outline, 11: outline}, {0: ED, 11: ES}).text()
    facts = {"frames": 20, "height": 500, "width": 500, "phase": None, "annotation": annotation}
    cohort, videos = _cohort(40, ["2CH", "4CH"], **facts), _pixels((20, side, side, 1))
    data, model = Data(labels=(), masks=sections["data"]["masks"]), _TINY_CISR if tiny else {}
    plan = _plan(echo_seg.pipeline, cohort, videos, data, model, train)
    if not pretraining:
        return plan
    pretext = echo_seg.pipeline.pretraining_params.load()(**sections["pretrain"])
    settings = plan.settings.model_copy(update={"batch_size": pretext.batch_size})
    recipe = Recipe(pretext.task(plan.method.params), settings)
    return TrainingPlan.of(echo_seg.pipeline.pretraining.load(), recipe, plan.development)


def _pixels(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(_DISTINCT, *shape), dtype=np.uint8)


def _cohort(count: int, views: list, **facts: object) -> Cohort:
    places = np.arange(count)
    ids = places.astype(str)
    table = pd.DataFrame({"exam_id": ids, "patient_id": ids, "fold": places % 5, "sick": places // 5 % 2.0})
    recordings = pd.DataFrame({"exam_id": ids.repeat(len(views)), "view": views * count})
    return Cohort(table, recordings.assign(sha256=(recordings.index % _DISTINCT).astype(str), **facts))


def _plan(
    pipeline: Pipeline,
    cohort: Cohort,
    arrays: np.ndarray,
    data: Data,
    model: dict | None = None,
    train: dict | None = None,
) -> TrainingPlan:
    sections = preset(pipeline)
    recipe = Recipe(
        pipeline.model_params.load()(**sections["model"] | (model or {})),
        Training(**sections["train"] | (train or {})),
    )
    stored = {str(at): array for at, array in enumerate(arrays)}
    return TrainingPlan.of(pipeline.method.load(), recipe, Examinations(cohort, stored, data))
