"""Masks in a manifest: a file or an outline for some frames of each recording."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import pandas as pd

from chordae.cohort.manifest import Manifest, file_paths
from chordae.tables.table import Table
from chordae.tasks.labels import FileLabels
from chordae.tasks.masks.annotations import BETWEEN, ED, ES
from chordae.tasks.masks.declaration import declare_structures, describe_structures
from chordae.tasks.masks.params import Masks

if TYPE_CHECKING:
    from chordae.cohort.validation import DataCheck

_RESERVED = ("mask_path", "mask", "outline", "frame", "phase", "ed_frame", "es_frame", "quality")
_SPACING = ("row_spacing_mm", "column_spacing_mm")
_PHASES = {
    **dict.fromkeys(("ed", "enddiastole", "enddiastolic", "diastole"), ED),
    **dict.fromkeys(("es", "endsystole", "endsystolic", "systole"), ES),
    BETWEEN: BETWEEN,
}


class MasksLabels(FileLabels):
    reserved_columns, other_columns = _RESERVED, _SPACING
    refused_params: ClassVar = {"search.grid": "a grid compares AUROCs. Compare segmenters as variants."}
    labelled = "with masks"
    none_unknown = "Frames without a mask add nothing to the loss or to Dice."

    @classmethod
    def found_in(cls, table: Table) -> bool:
        return bool(cls.path_column(table) or table.find("outline"))

    @classmethod
    def path_column(cls, table: Table) -> str | None:
        """A column called `mask` may also be a finding, such as an oxygen mask."""
        named = table.find("mask")
        holds_files = named and table.text(named).str.contains(r"\.[A-Za-z]\w*$").any()
        return table.find("mask_path") or (named if holds_files else None)

    @classmethod
    def declare(cls, section: dict[str, Any], options: Sequence[str], known: Mapping[str, str]) -> None:
        declare_structures(section, options, known)

    def describe(self) -> list[str]:
        return describe_structures(self._params)

    def examine(self, table: Table, rows: pd.DataFrame, folder: Path) -> Manifest:
        from chordae.tasks.masks.reading import examine_masks  # late: the decoders are slow to import

        # A video has a row for each of its masks.
        stated, rows = _mask_columns(table).assign(path=rows["path"].to_numpy()), rows.drop_duplicates()
        files = examine_masks(rows["path"], stated, folder, self._params)
        return Manifest(str(table.path), rows, files)

    def faults(self, manifest: Manifest) -> pd.Series:
        return manifest.files["mask_cause"]

    def checks(self, manifest: Manifest) -> Iterable["DataCheck"]:
        from chordae.tasks.masks.expectations import mask_checks

        is_first = self.target.name == next(iter(self._params.values))
        return mask_checks(manifest, self._params) if is_first else ()

    @property
    def _params(self) -> Masks:
        return cast(Masks, self.target.settings)


def _mask_columns(table: Table) -> pd.DataFrame:
    """Every column, present or not. Frames count from 0."""
    paths = MasksLabels.path_column(table) or "mask_path"
    stated_side = table.find("row_spacing_mm") or "column_spacing_mm"
    table = table.with_columns(*_RESERVED, *_SPACING)
    frames = {column: table.numbers(column) for column in ("frame", "ed_frame", "es_frame")}
    for column, values in frames.items():
        table.refuse((values < 0) | (values % 1 > 0), column, "not a frame's number, counted from 0")
    stated = table.stated("phase")
    phase = stated.str.lower().str.replace(r"[\W_]", "", regex=True).map(_PHASES).astype("str")
    table.refuse(stated.notna() & phase.isna(), "phase", "not ED, ES or between")
    row_mm, column_mm = map(table.numbers, _SPACING)
    table.refuse(
        row_mm.isna() != column_mm.isna(), stated_side, "row_spacing_mm and column_spacing_mm go together"
    )
    columns = {"mask_path": file_paths(table, paths), "outline": table.text("outline"), "phase": phase}
    quality = table.stated("quality").str.lower()
    return pd.DataFrame(columns | frames).assign(quality=quality, row_mm=row_mm, column_mm=column_mm)
