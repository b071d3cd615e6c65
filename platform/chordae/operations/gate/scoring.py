"""Scores the gate's patients with registered versions, just as users would get them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from chordae.cohort.cohort import Cohort
from chordae.cohort.patient_sets import load_patient_sets
from chordae.core.hashing import file_hash
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.subgroups import levels
from chordae.model.cohort_scoring import score_cohort
from chordae.model.model_json import FILE, LEARNT_FILES, NETWORK_FILE, read_description
from chordae.model.saved import SavedModel, load_model
from chordae.study.context import Context
from chordae.tasks.drift_reference import REFERENCE_FILE
from chordae.tasks.gate import Evidence, Gate, ScoredModel
from chordae.tasks.scores import Scores
from chordae_store import key_of

_NOT_PREPARATION = (*LEARNT_FILES, NETWORK_FILE.format("*"), FILE, REFERENCE_FILE)


class IncomparableError(Exception):
    """The versions cannot be compared on these data. The message names no patient."""


def score_versions(
    context: Context, gate: Cohort, challenger: Path, comparators: Mapping[str, Path]
) -> Evidence:
    """On the rows that every version scores."""
    study, folders = context.study, {"the challenger": challenger, **comparators}
    gate = _unseen_by_calibrator(context, gate, challenger)
    scored = {title: _score(context, gate, folder, title) for title, folder in folders.items()}
    targets = scored["the challenger"].targets
    keys = [key for key in Scores.shared_by(targets).row_keys if key in scored["the challenger"].rows]
    tables = {title: each.rows.set_index(keys, drop=False) for title, each in scored.items()}
    shared = tables["the challenger"].index
    for table in tables.values():
        shared = shared.intersection(table.index, sort=False)
    for title, table in tables.items():
        if len(shared) < (1 - study.data.max_unreadable) * len(table):
            raise IncomparableError(f"another version leaves out examinations that {title} scores")
        scored[title] = replace(scored[title], rows=table.loc[shared].reset_index(drop=True))
    rows = scored["the challenger"].rows
    exams = gate.examinations.set_index("exam_id").loc[rows["exam_id"]].reset_index()
    by = study.evaluate.by if study.gate.by is None else study.gate.by
    groups = {column: levels(exams[column]) for column in by}
    for target in targets:
        groups |= {name: levels(rows[name]) for name in Gate.of(target).subgroup_columns if name in rows}
    return Evidence(scored.pop("the challenger"), scored, groups, study.gate, study.decision.sensitivity)


def _unseen_by_calibrator(context: Context, gate: Cohort, folder: Path) -> Cohort:
    """Patients on whom a version was recalibrated may have joined the gate since."""
    seen = load_patient_sets(context.workspace, read_description(folder).get("recalibrated_on", []))
    if seen is None:
        raise IncomparableError(
            "the challenger was recalibrated on patients who are not on record here. "
            "`chordae restore` brings them from the backup of the workspace that did it"
        )
    exams, recordings = gate.examinations, gate.recordings
    by_content = exams["exam_id"].isin(recordings["exam_id"][seen.has_recording(recordings["sha256"])])
    unseen = ~exams["patient_id"].isin(seen.patients | set(exams["patient_id"][by_content]))
    if not unseen.any():
        raise IncomparableError("the challenger was recalibrated on every gate patient")
    return gate.where(unseen)


def _score(context: Context, gate: Cohort, folder: Path, title: str) -> ScoredModel:
    model, data = load_model(folder), context.study.data
    if set(model.data.targets) != set(data.targets):
        raise IncomparableError(f"{title} has other labels, classes or masks than the study")
    if model.data.unit != data.unit:
        raise IncomparableError(f"{title} scores each {model.data.unit}, and the study each {data.unit}")
    if model.pipeline != context.study.pipeline:
        raise IncomparableError(f"{title} is of another pipeline")
    if absent := [column for column in model.covariates if column not in data.covariates]:
        raise IncomparableError(f"{title} needs {absent[0]!r}, which is not among data.covariates")
    scored = score_cohort(_from_store(context, gate, model, folder), gate, context.data, "the gate split")
    learnt = [file_hash(folder / name) for name in LEARNT_FILES]
    network = key_of(preparation=_preparation(folder), learnt=learnt)
    return ScoredModel(model.targets, scored.raw, model.calibrators, network, model.ensemble.with_calls)


def _from_store(context: Context, gate: Cohort, model: SavedModel, folder: Path) -> SavedModel:
    """A version that prepares files as the study's latest model does need not encode them again."""
    from_file, name = model.prepare, model.ensemble.recipe.model.representation
    keys = context.read(f"predictions/{KEYS_FILE}").get(name)
    if not (from_file and keys) or _preparation(folder) != _preparation(context.results / "model"):
        return model
    store = context.workspace.store()
    by_path = {path: keys[sha256] for sha256, path in gate.sources(context.data).items() if sha256 in keys}

    def prepare(path: Path) -> np.ndarray:
        return (
            store.get(by_path[path]) if path in by_path and store.intact(by_path[path]) else from_file(path)
        )

    return replace(model, prepare=prepare)


def _preparation(folder: Path) -> dict[str, object]:
    """The `prepare` section, and whatever the representation packed, such as an encoder."""
    files = {path for path in folder.rglob("*") if path.is_file()}
    files -= {path for pattern in _NOT_PREPARATION for path in folder.glob(pattern)}
    packed = {path.relative_to(folder).as_posix(): file_hash(path) for path in sorted(files)}
    return packed | {FILE: read_description(folder)["prepare"]}
