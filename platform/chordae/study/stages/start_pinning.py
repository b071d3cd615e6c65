"""Copies what a study starts from into `code/`, so that no alias or file can change under a run."""

import shutil
from pathlib import Path

from chordae.cohort import lineage
from chordae.core.errors import InputError
from chordae.core.hashing import file_hash, folder_hash
from chordae.evaluation.names import MAIN
from chordae.model.pinned_start import PinnedStart
from chordae.study.ancestry import encoder_pin, pin_folder, registered_encoders
from chordae.study.context import Context
from chordae.study.workspace.access import close_workspace


def pin_starts(context: Context, out: Path, *, follow_own_alias: bool) -> dict[str, dict[str, str]]:
    """Returns, by stage, what it adds to the fingerprint.

    The study's own alias moves with what it trains, so following it in every run would never end.
    """
    study, hashes = context.study, {}
    for name in study.starts():
        folder, earlier = pin_folder(out, name), pin_folder(context.results / "code", name)
        if study.is_own_alias(name) and PinnedStart.is_saved_in(earlier) and not follow_own_alias:
            shutil.copytree(earlier, folder)
        else:
            close_workspace(context.workspace, (start := _find(context, name)).private)
            start.save(folder)
        hashes[name] = folder_hash(folder)
    encoders = {name: _pin_encoder(name, out) for name in registered_encoders(study)}
    lineages = {f"lineage {name}": file_hash(pin_folder(out, name) / lineage.FILE) for name in hashes}
    return {
        "prepare": encoders | lineages,
        "tune": encoders | {f"start {name}": hashes[name] for name in study.starts(MAIN)},
        "train": encoders | {f"start {name}": digest for name, digest in hashes.items()},
        "predict": encoders | lineages,
    }


def _pin_encoder(name: str, out: Path) -> str:
    """Its name pins its weights."""
    from chordae.tracking.start_lookup import find_encoder_lineage

    find_encoder_lineage(name).save(file := encoder_pin(out, name))
    return file_hash(file)


def _find(context: Context, name: str) -> PinnedStart:
    from chordae.tracking.start_lookup import find_start  # late, since most studies have no use for it

    study = context.study
    try:
        start = find_start(name)
        if start.path.resolve().is_relative_to(context.results.resolve()):
            raise InputError(f"each run replaces {name}. Name a version, such as {study.name}@champion.")
        start.require_pipeline(study.pipeline_name)
    except InputError as error:
        raise InputError(f"{study.name}.train.start_from: {error}") from None
    return start
