"""A model in use, and whom it learnt from. The model names nobody, so that comes from its workspace."""

import json
from dataclasses import dataclass
from typing import Self

from chordae.cohort.patient_sets import PatientSet, load_patient_sets
from chordae.core.errors import NoWorkspaceError
from chordae.model.saved import SavedModel, load_model
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.pinning import Pinned
from chordae.tracking.server import any_workspace


@dataclass(frozen=True)
class LoadedModel:
    pinned: Pinned
    origin: ModelProvenance
    model: SavedModel

    @classmethod
    def of(cls, reference: str) -> Self:
        origin = ModelProvenance.of((pinned := Pinned.of(reference)).reference)
        return cls(pinned, origin, load_model(origin.folder))

    def recalibrated_on(self) -> PatientSet | None:
        if not (keys := self.model.recalibrated_on):
            return PatientSet()
        try:
            return load_patient_sets(any_workspace(), keys)
        except NoWorkspaceError:
            return None

    def pretrained_on(self) -> frozenset[str]:
        """The digests of the recordings that its encoder, which another study may have made, learnt from."""
        file = self.origin.folder / "encoder" / "encoder.json"
        return frozenset(json.loads(file.read_bytes())["trained_on"] if file.exists() else ())
