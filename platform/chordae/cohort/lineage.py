"""Whom a model and all its ancestors learnt from. It names patients, so DVC holds it and MLflow its hash."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from chordae.cohort.ledger import Ledger
from chordae.cohort.patient_sets import PatientSet
from chordae.core.errors import InputError, require_format
from chordae.core.files import write_json

FORMAT = 1
FILE = "lineage.json"


@dataclass(frozen=True)
class Lineage:
    everyone: PatientSet = field(default_factory=PatientSet)  # who trained, stopped or chose any of them
    by_fold: Mapping[int, PatientSet] = field(default_factory=dict)  # who shaped that fold's members
    unknown: frozenset[str] = frozenset()  # the ancestors that do not say what they saw

    @classmethod
    def of_ledger(cls, ledger: Ledger, folds: Iterable[int]) -> Self:
        """Of one model alone, with members for these folds. The fold that stopped a member shaped it."""
        by_fold = {
            fold: PatientSet.named(ledger, {name for name, own in ledger.folds.items() if own != fold})
            for fold in folds
        }
        return cls(PatientSet.of_ledger(ledger, development=True), by_fold)

    def __or__(self, other: "Lineage") -> "Lineage":
        folds = {*self.by_fold, *other.by_fold}
        by_fold = {fold: self.of_fold(fold) | other.of_fold(fold) for fold in folds}
        return Lineage(self.everyone | other.everyone, by_fold, self.unknown | other.unknown)

    def of_fold(self, fold: int) -> PatientSet:
        return self.by_fold.get(fold, PatientSet())

    def inherited(self, descent: Iterable[tuple[int, int]]) -> "Lineage":
        """As it passes to another model. Each pair is a member's fold, and that of the member it began as."""
        lineage = Lineage(self.everyone, {}, self.unknown)
        for fold, origin in set(descent):
            lineage |= Lineage(by_fold={fold: self.of_fold(origin)})
        return lineage

    def without_identifiers(self) -> "Lineage":
        """For use at another site, where the same identifier is somebody else."""
        everyone, *sets = (
            PatientSet(recordings=each.recordings, digests=each.digests)
            for each in (self.everyone, *self.by_fold.values())
        )
        return Lineage(everyone, dict(zip(self.by_fold, sets, strict=True)), self.unknown)

    def save(self, path: Path) -> None:
        """The same lineage always gives the same bytes."""

        def listed(patients: PatientSet) -> dict[str, list[str]]:
            return {name: sorted(values) for name, values in vars(patients).items()}

        by_fold = {fold: listed(self.by_fold[fold]) for fold in sorted(self.by_fold)}
        parts = {"everyone": listed(self.everyone), "by_fold": by_fold, "unknown": sorted(self.unknown)}
        write_json(path, {"format": FORMAT, **parts})

    @classmethod
    def load(cls, path: Path) -> Self:
        def parsed(lists: dict[str, list[str]]) -> PatientSet:
            return PatientSet(**{name: frozenset(values) for name, values in lists.items()})

        try:
            saved = json.loads(path.read_bytes())
            require_format(saved["format"], FORMAT, path)
            by_fold = {int(fold): parsed(lists) for fold, lists in saved["by_fold"].items()}
            return cls(parsed(saved["everyone"]), by_fold, frozenset(saved["unknown"]))
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Restore it with `dvc checkout --force`.") from None
