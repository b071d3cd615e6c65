"""Draws the pipeline's synthetic cohort, for a repository that holds no data."""

from chordae.core.errors import InputError
from chordae.study.context import Context


def run(context: Context) -> str:
    if context.data.exists():
        raise InputError(f"{context.data} exists, and the synthetic cohort would overwrite it.")
    context.study.pipeline.synthesise.load()(context.data)
    return "drew the synthetic cohort"
