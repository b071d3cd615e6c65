"""The models and encoders that a study builds on, and whether any has seen a patient who judges it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path

from chordae.cohort import lineage
from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.lineage import Lineage
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.errors import InputError
from chordae.core.hashing import folder_hash, text_hash
from chordae.model.pinned_start import OTHER_SITE, PinnedStart
from chordae.model.recipe import Recipe
from chordae.model.start_record import StartRecord
from chordae.study.context import Context
from chordae.study.params import Study


def pin_folder(code: Path, name: str) -> Path:
    return code / "starts" / text_hash(name)[:12]


def encoder_pin(code: Path, name: str) -> Path:
    return pin_folder(code, name).with_suffix(".json")


def pinned_start(context: Context, name: str) -> PinnedStart:
    return PinnedStart.load(pin_folder(context.results / "code", name))


def followed_starts(context: Context) -> dict[str, str]:
    """The hash of each start whose change is news to `retrain`. A promotion is not."""
    code, study = context.results / "code", context.study
    return {
        name: folder_hash(pin_folder(code, name)) for name in study.starts() if not study.is_own_alias(name)
    }


def registered_encoder(representation: str | None) -> str | None:
    found = re.search(r"\bregistry:[^#]+#[0-9a-fA-F]{64}", representation or "")
    return found[0] if found else None


def registered_encoders(study: Study) -> list[str]:
    return list(dict.fromkeys(filter(None, map(registered_encoder, study.representations()))))


@dataclass(frozen=True)
class EncoderLineage:
    lineage: Lineage
    namesakes: set[str]  # this study's patients who are taken for other people


def encoder_lineage(context: Context, name: str) -> EncoderLineage:
    """Its name cannot say that it is of another site. So the identifiers of one that saw no label count
    only if a recording confirms one.
    """
    found, ledger = Lineage.load(encoder_pin(context.results / "code", name)), ledger_of(context)
    by_content, by_name = found.without_identifiers(), found.everyone.patients & ledger.splits.keys()
    if found.of_fold(0).patients or by_name & by_content.everyone.among(ledger):
        return EncoderLineage(found, set())
    return EncoderLineage(by_content, set(by_name))


def ledger_of(context: Context) -> Ledger:
    return Ledger.load(ledger_path(context.workspace, context.study.name))


def refuse_seen_patients(context: Context, cohort: Cohort) -> None:
    """Under cross-validation, every patient is held out in turn."""
    exams, cross_validates = cohort.examinations, context.study.split.cross_validates
    held_out = set(exams["patient_id"][(exams["split"] != DEVELOPMENT) | cross_validates])
    for title, found, for_another_site in _ancestors(context):
        ledger = ledger_of(context)
        if not (seen := found.everyone.among(ledger) & held_out):
            continue
        advice = "Choose another, or give both studies the same split column"
        if cross_validates:
            advice = "Cross-validation tests everyone, so choose one that learnt from other patients"
        if not found.without_identifiers().everyone.among(ledger):
            advice = (
                "They share identifiers, but no recording. If these are other people, at another site, "
                f"{for_another_site}"
            )
        raise InputError(
            f"{title}, or a model that it started from, learnt from {len(seen)} of this study's held-out "
            f"patients, which would flatter its figures. {advice}."
        )


def save_ancestry(context: Context, recipe: Recipe, folds: list[int], model: Path, out: Path) -> None:
    """Of the model in that folder, whose members have these folds. One without ancestors gets no file."""
    parts = []
    if recipe.train.start_from and (record := StartRecord.of_folder(model)):
        descent = zip(folds, record.origins, strict=True)
        parts.append(pinned_start(context, recipe.train.start_from).lineage.inherited(descent))
    if name := registered_encoder(recipe.model.representation):
        parts.append(encoder_lineage(context, name).lineage.inherited((fold, 0) for fold in folds))
    if parts:
        reduce(or_, parts).save(out / lineage.FILE)


def _ancestors(context: Context) -> Iterator[tuple[str, Lineage, str]]:
    """Each one's title and lineage, and how to say that its patients are other people."""
    for name in context.study.starts():
        start = pinned_start(context, name)
        yield start.title, start.lineage, f"add {OTHER_SITE} to the end of train.start_from"
    for name in registered_encoders(context.study):
        title = f"the encoder {name.partition('#')[0]}"
        yield title, encoder_lineage(context, name).lineage, "give them other identifiers, as with a prefix"
