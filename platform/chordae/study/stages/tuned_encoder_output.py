"""Saves a fine-tuned encoder by itself, to be registered for other studies."""

from dataclasses import replace
from pathlib import Path

from chordae.cohort import lineage
from chordae.cohort.manifest import DEVELOPMENT
from chordae.cohort.patient_sets import recording_digest
from chordae.encoders.cut_names import split_cut
from chordae.encoders.loading import load_encoder, save_encoder
from chordae.features.params import Preparation, save_encoder_preparation
from chordae.model.pinned_start import INHERITED, SUPERVISED
from chordae.model.tuned_encoder import tuned_encoders
from chordae.study.context import Context
from chordae.study.stages.held_out_scoring import Scored


def save_tuned_encoder(context: Context, scored: Scored, folder: Path) -> None:
    """The first member's. Every development recording counts as seen, since they all chose the trial."""
    if not (cut := split_cut(scored.main.recipe.model.representation or "")):
        return
    encoder = tuned_encoders(scored.main.network)[0].merged_into(load_encoder(cut[0]))
    seen = map(recording_digest, scored.prepared.in_split(DEVELOPMENT).cohort.recordings["sha256"])
    save_encoder(replace(encoder, trained_on=encoder.trained_on.union(seen)), folder / "model" / "encoder")
    (folder / "model" / "encoder" / SUPERVISED).write_text("It learnt from labels.\n")
    if (folder / lineage.FILE).exists():
        (folder / "model" / "encoder" / INHERITED).write_text("It began as another model or encoder.\n")
    if isinstance(context.study.prepare, Preparation):
        save_encoder_preparation(folder / "model", context.study.prepare)
