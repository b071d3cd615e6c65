"""The stages in order, and the code that each one runs."""

from chordae.core.parts import Part
from chordae.study.params import Study

STAGES = (
    "synthesise",
    "ingest",
    "validate",
    "split",
    "prepare",
    "pretrain",
    "tune",
    "train",
    "predict",
    "evaluate",
    "register",
)


def modules_of(stage: str, study: Study) -> list[str]:
    """The stage's own module, and the parts of the pipeline that it loads."""
    pipeline = study.pipeline
    preparing: list[Part | None] = [
        pipeline.preparation_params,
        pipeline.model_params,
        pipeline.representation,
    ]
    parts: dict[str, list[Part | None]] = {
        "synthesise": [pipeline.synthesise],
        "ingest": [pipeline.datasets.get(study.data.dataset), pipeline.complete],
        "prepare": preparing,
        "pretrain": [*preparing, pipeline.pretraining_params, pipeline.pretraining],
        "tune": [*preparing, pipeline.method],
        "train": [*preparing, pipeline.method],
        "predict": [*preparing, pipeline.method],
        "evaluate": [*preparing, pipeline.method, pipeline.sections],
    }
    return [f"chordae.study.stages.{stage}", *(part.module for part in parts.get(stage, []) if part)]
