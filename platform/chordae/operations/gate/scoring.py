"""Scores the gate's patients with registered versions, just as users would get them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from chordae.cohort.cohort import Cohort
from chordae.cohort.patient_sets import load_patient_sets
from chordae.core.hashing import file_hash
from chordae.core.workspace import KEYS_FILE
from chordae.evaluation.subgroups import levels
from chordae.model.cohort_scoring import score_cohort
from chordae.model.decisions import decided
from chordae.model.model_json import read_description
from chordae.model.saved import SavedModel, load_model
from chordae.study.context import Context
from chordae.tasks import drift_reference as reference
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.masks.frames import FRAME_KEYS, SUBGROUPS
from chordae_store import key_of

_LEARNT = ("ensemble.json", "weights.safetensors")


class IncomparableError(Exception):
    """The versions cannot be held against one another on these data. The message names no patient."""


def score_versions(context: Context, gate: Cohort, challenger: Path, rivals: Mapping[str, Path]) -> Evidence:
    """On the rows that every version scores."""
    study, folders = context.study, {"the challenger": challenger, **rivals}
    gate = _unseen_by_calibrator(context, gate, challenger)
    scored = {title: _contender(context, gate, folder, title) for title, folder in folders.items()}
    keys = (
        [key for key in FRAME_KEYS if key in scored["the challenger"].rows]
        if study.data.masks
        else ["exam_id"]
    )
    tables = {title: each.rows.set_index(keys, drop=False) for title, each in scored.items()}
    shared = tables["the challenger"].index
    for table in tables.values():
        shared = shared.intersection(table.index, sort=False)
    for title, table in tables.items():
        if len(shared) < (1 - study.data.max_unreadable) * len(table):
            raise IncomparableError(f"another version leaves out examinations that {title} scores")
    own, *others = (
        replace(scored[title], rows=tables[title].loc[shared].reset_index(drop=True)) for title in scored
    )
    facts = gate.examinations.set_index("exam_id").loc[own.rows["exam_id"]].reset_index()
    by = study.evaluate.by if study.gate.by is None else study.gate.by
    groups = {column: levels(facts[column]) for column in by}
    groups |= {
        column: levels(own.rows[column]) for column in SUBGROUPS if study.data.masks and column in own.rows
    }
    rivalry = dict(zip(rivals, others, strict=True))
    return Evidence(own, rivalry, groups, study.gate, study.gate.floor(study.decision.sensitivity))


def _unseen_by_calibrator(context: Context, gate: Cohort, folder: Path) -> Cohort:
    """Patients on whom a version was recalibrated may have joined the gate since."""
    roster = load_patient_sets(context.workspace, read_description(folder).get("recalibrated_on", []))
    if roster is None:
        raise IncomparableError(
            "the challenger was recalibrated on patients who are not on record here. "
            "`chordae restore` brings them from the backup of the workspace that did it"
        )
    exams, recordings = gate.examinations, gate.recordings
    by_content = exams["exam_id"].isin(recordings["exam_id"][roster.has_recording(recordings["sha256"])])
    unseen = ~exams["patient_id"].isin(roster.patients | set(exams["patient_id"][by_content]))
    if not unseen.any():
        raise IncomparableError("the challenger was recalibrated on every gate patient")
    return gate.where(unseen)


def _contender(context: Context, gate: Cohort, folder: Path, title: str) -> ScoredModel:
    model, data = load_model(folder), context.study.data
    if (set(model.data.labels), model.data.classes, model.data.masks) != (
        set(data.labels),
        data.classes,
        data.masks,
    ):
        raise IncomparableError(f"{title} has other labels, classes or masks than the study")
    if model.pipeline != context.study.pipeline:
        raise IncomparableError(f"{title} is of another pipeline")
    if absent := [column for column in model.covariates if column not in data.covariates]:
        raise IncomparableError(f"{title} needs {absent[0]!r}, which is not among data.covariates")
    scored = score_cohort(_from_store(context, gate, model, folder), gate, context.data, "the gate split")
    network = key_of(preparation=_preparation(folder), learnt=[file_hash(folder / name) for name in _LEARNT])
    return ScoredModel(scored.raw, model.operating, network, partial(decided, model.ensemble.method))


def _from_store(context: Context, gate: Cohort, model: SavedModel, folder: Path) -> SavedModel:
    """A version that prepares files as the study's latest model does need not encode them again."""
    own, name = model.prepare, model.ensemble.recipe.model.representation
    keys = context.read(f"predictions/{KEYS_FILE}").get(name)
    if not (own and keys) or _preparation(folder) != _preparation(context.results / "model"):
        return model
    store = context.workspace.store()
    by_path = {path: keys[sha256] for sha256, path in gate.sources(context.data).items() if sha256 in keys}

    def prepare(path: Path) -> np.ndarray:
        return store.get(by_path[path]) if path in by_path and store.intact(by_path[path]) else own(path)

    return replace(model, prepare=prepare)


def _preparation(folder: Path) -> dict[str, object]:
    """The `prepare` section, and whatever the representation packed, such as an encoder."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    packed = {
        name: file_hash(path)
        for name, path in files.items()
        if name not in (*_LEARNT, "model.json", reference.FILE)
    }
    return packed | {"model.json": read_description(folder)["prepare"]}
