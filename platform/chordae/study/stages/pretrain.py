"""Pretrains the encoders that the study's models start from. Most pipelines have none."""

from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE
from chordae.study.context import Context


def run(context: Context) -> str | None:
    if context.study.pretexts():
        from chordae.study.stages.pretrain_encoders import pretrain  # late, since torch and Ray take seconds

        return pretrain(context)
    with context.output("pretrain") as out:
        write_json(out / KEYS_FILE, {})
    return None
