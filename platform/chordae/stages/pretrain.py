"""Pretrains the encoders that the study's models start from. Most pipelines have none."""

from chordae.stages.context import Context, write_json
from chordae.workspace.layout import KEYS_FILE


def run(context: Context) -> str | None:
    if context.study.pretexts():
        from chordae.stages.pretraining import pretrain  # late, since torch and Ray take seconds

        return pretrain(context)
    with context.output("pretrain") as out:
        write_json(out / KEYS_FILE, {})
    return None
