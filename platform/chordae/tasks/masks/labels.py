"""Masks in a manifest: a file or an outline for some frames of each recording."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.tables.table import Table
from chordae.tasks.labels import FileLabels
from chordae.tasks.masks.manifest_columns import RESERVED_COLUMNS, SPACING_COLUMNS, mask_column, mask_columns
from chordae.tasks.masks.params import Masks

if TYPE_CHECKING:
    from chordae.cohort.validation import Check


class MasksLabels(FileLabels):
    reserved_columns, other_columns = RESERVED_COLUMNS, SPACING_COLUMNS
    refused_params: ClassVar = {"search.grid": "a grid compares AUROCs. Compare segmenters as variants."}
    labelled = "with masks"
    none_unknown = "Frames without a mask add nothing to the loss or to Dice."

    @classmethod
    def found_in(cls, table: Table) -> bool:
        return bool(mask_column(table) or table.find("outline"))

    @classmethod
    def path_column(cls, table: Table) -> str | None:
        return mask_column(table)

    def examine(self, table: Table, rows: pd.DataFrame, folder: Path) -> Manifest:
        from chordae.cohort.files import examine_files  # late, since every command checks parameters
        from chordae.tasks.masks.reading import with_masks

        # A video has a row for each of its masks.
        stated, rows = mask_columns(table).assign(path=rows["path"].to_numpy()), rows.drop_duplicates()
        files, values = examine_files(rows["path"], folder), cast(Masks, self.target.settings)
        return Manifest(str(table.path), rows, with_masks(files, rows["path"], stated, folder, values))

    def faults(self, manifest: Manifest) -> pd.Series:
        return manifest.files["mask_cause"]

    def checks(self, manifest: Manifest, covariates: Sequence[str]) -> Iterable["Check"]:
        from chordae.tasks.masks.expectations import mask_checks

        return mask_checks(manifest)
