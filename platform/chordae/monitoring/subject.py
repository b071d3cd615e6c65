"""A model in use, and whom it learnt from. The model names nobody, so that comes from its workspace."""

import json
from dataclasses import dataclass

import pandas as pd

from chordae.cohort.ledger import Ledger
from chordae.encoders.lineage import digest_of
from chordae.errors import NoWorkspaceError
from chordae.model.whole import WholeModel, load_model
from chordae.monitoring.rosters import Roster, fitted_on
from chordae.tracking.lookup import LEDGER_TAG
from chordae.tracking.pinning import Pinned
from chordae.tracking.server import any_workspace
from chordae.transport.origin import Origin
from chordae.workspace.layout import Workspace
from chordae.workspace.provenance import dvc_hash, fetched


@dataclass(frozen=True)
class Subject:
    pinned: Pinned
    origin: Origin
    model: WholeModel

    @classmethod
    def of(cls, reference: str) -> "Subject":
        origin = Origin.of((pinned := Pinned.of(reference)).reference)
        return cls(pinned, origin, load_model(origin.folder))

    def developed_on(self) -> Roster | None:
        """By the ledger as it was when this model was trained. Today's has patients whom it never saw."""
        results, md5 = self.origin.results, self.origin.citation.get(LEDGER_TAG)
        if results is None:
            return None
        path = own if (own := results / "ledger.json").exists() else None
        if self.pinned.name and not (path and dvc_hash(path) == md5):  # DVC takes a second to import
            path = fetched(Workspace.find(), md5) if md5 else None
        return Roster.of_ledger(Ledger.load(path), development=True) if path else None

    def recalibrated_on(self) -> Roster | None:
        if not (keys := self.model.recalibrated_on):
            return Roster()
        try:
            return fitted_on(any_workspace(), keys)
        except NoWorkspaceError:
            return None

    def pretrained_on(self, sha256: pd.Series) -> pd.Series:
        """Whether its encoder, which another study may have made, was trained on each of these recordings."""
        file = self.origin.folder / "encoder" / "encoder.json"
        return sha256.map(digest_of).isin(
            json.loads(file.read_bytes())["trained_on"] if file.exists() else ()
        )
