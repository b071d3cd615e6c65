"""Extends the ledger, and gives each examination its patient's split and fold."""

from dataclasses import replace
from pathlib import Path

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST, Manifest
from chordae.cohort.splitting import crosses_split, extend_ledger
from chordae.cohort.validation import enforce
from chordae.core.errors import InputError
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.tasks.expectations import cross_validation_suite, split_suite
from chordae.tasks.manifest import strata_of
from chordae.tracking.dvc import in_cache, locked_hash, was_registered


def run(context: Context) -> str:
    study, manifest = context.study, Manifest.load(context.results / "ingest")
    path = ledger_path(context.workspace, study.name).relative_to(context.workspace.root)
    previous = _previous_ledger(context.workspace, path)
    if previous and previous.owed_to_gate is None and was_registered(context.workspace, study.name):
        previous = replace(previous, owed_to_gate={})  # from its first version on, a study feeds the gate
    readable = manifest.files["sha256"].where(manifest.files["unreadable"].isna())
    strata = strata_of(manifest.rows, study.data)
    rows = manifest.rows.assign(sha256=readable.to_numpy()).assign(**strata)
    try:
        ledger = extend_ledger(previous, rows, list(strata), study.split)
    except InputError as error:
        raise InputError(f"{manifest.source} and {path}: {error}") from None
    cohort = Cohort.of(manifest)
    patients = cohort.examinations["patient_id"]
    examinations = cohort.examinations.assign(
        split_is_stated=cohort.examinations["split"].notna(),
        split=patients.map(ledger.splits),
        fold=patients.map(ledger.folds).astype("Int64"),
    )
    examinations["crosses_split"] = crosses_split(examinations, study.split)
    suite = cross_validation_suite if study.split.cross_validates else split_suite
    with context.output("split") as out:
        enforce(suite(examinations, study.data, manifest.source), out / "data_docs")
        (out / "cohort").mkdir()
        replace(cohort, examinations=examinations).save(out / "cohort")
        ledger.save(path)
    sizes = examinations.groupby("split")["patient_id"].nunique()
    gated = f", {sizes[GATE]} for the gate" if GATE in sizes else ""
    if study.split.cross_validates:
        return f"{sizes[DEVELOPMENT]} patients in {study.split.folds} folds, each held out in turn{gated}"
    folded = f"{sizes[DEVELOPMENT]} development patients in {study.split.folds} folds"
    return f"{folded}, {sizes[TEST]} held out{gated}"


def _previous_ledger(workspace: Workspace, path: Path) -> Ledger | None:
    """It may be newer than the one that dvc.lock records, but never older."""
    ledger, recorded = Ledger.load(path) if path.exists() else None, locked_hash(workspace, path)
    if recorded is None or (ledger and dvc_hash(path) == recorded):
        return ledger
    cached = in_cache(workspace, recorded)
    if ledger and cached and ledger.extends(Ledger.load(cached)):
        return ledger
    raise InputError(
        f"dvc.lock records a ledger that is not at {path}. Fetch it with `dvc pull` (or `dvc checkout`): "
        "drawing the splits again could move test patients into training."
    )
