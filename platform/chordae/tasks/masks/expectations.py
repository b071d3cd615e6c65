"""What a segmentation study's masks must satisfy, as Great Expectations checks."""

import json
from collections import defaultdict
from collections.abc import Iterator

import great_expectations.expectations as expect
import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.cohort.validation import DataCheck
from chordae.core.errors import first_few
from chordae.tasks.masks import faults
from chordae.tasks.masks.annotations import Annotation
from chordae.tasks.masks.params import Masks

_RULES = {
    faults.FILE: ("Every mask can be read", "the mask cannot be read. Paths are relative to the manifest"),
    faults.SHAPE: ("Each mask has its recording's shape", "the mask does not fit its recording"),
    faults.LABELS: ("Masks hold only the listed values", "the mask's values are not as expected"),
    faults.EMPTINESS: ("No mask is empty", "the mask is empty. Correct it, or remove the row"),
    faults.SPACING: (
        "Pixel spacing is plausible, and a recording's masks share it",
        "the spacing is in doubt. State it in row_spacing_mm and column_spacing_mm",
    ),
}


def mask_checks(manifest: Manifest, params: Masks) -> Iterator[DataCheck]:
    files = manifest.files
    for about, (rule, fault) in _RULES.items():
        sound = expect.ExpectColumnValuesToBeInSet(column=f"mask {about} is sound", value_set=[True])
        yield DataCheck(
            sound, rule, fault, ("path",), files["mask_fault"] != about, causes=files["mask_cause"]
        )
    examined = files["exists"] & files["unreadable"].isna() & files["mask_fault"].isna()
    yield DataCheck(
        expect.ExpectColumnValuesToBeInSet(column="has a mask", value_set=[True]),
        rule="Every recording has a mask",
        fault="the recording has no mask. Name one in the column mask_path, or remove the row",
        shown=("path",),
        derived=files["annotation"].notna() | ~examined,
    )
    for name in _never_held(files["annotation"].dropna(), params):
        meaning = " or ".join(params.drawn_as.get(name, [str(params.structures[name])]))
        yield DataCheck(
            expect.ExpectColumnValuesToBeInSet(column=f"some mask holds {name}", value_set=[True]),
            rule=f"Some mask holds the structure {name}",
            fault=f"no mask holds the structure {name}, whose value is given as {meaning}. "
            "Correct the value, or do not name the structure",
            shown=("path",),
            derived=files["annotation"].isna(),
        )
    if "mask_notes" in files:
        yield DataCheck(
            expect.ExpectColumnValuesToBeInSet(column="mask is taken whole", value_set=[True]),
            rule="Each structure of the masks is chosen by name, and taken as it was drawn",
            fault=_summary(files["mask_notes"].dropna()),
            derived=files["mask_notes"].isna(),
            advisory=True,
        )
    unspaced = examined & files["row_mm"].isna()
    yield DataCheck(
        expect.ExpectColumnValuesToBeInSet(column="has a spacing", value_set=[True]),
        rule="Every recording has a pixel spacing",
        fault=f"{unspaced.sum():,} of {examined.sum():,} recordings have no pixel spacing, "
        "so all distances are in pixels",
        derived=~unspaced,
        advisory=True,
    )


def _summary(notes: pd.Series) -> str:
    items = defaultdict(set)
    for of_recording in notes.unique():
        for start, item in json.loads(of_recording):
            items[start].add(item)
    return ". ".join(f"{start}: {first_few(sorted(each), 10)}" for start, each in sorted(items.items()))


def _never_held(annotations: pd.Series, params: Masks) -> list[str]:
    lacking = dict(enumerate(params.structures)) if len(annotations) else {}
    for annotation in map(Annotation.parse, annotations):
        for planes in map(annotation.masks, annotation.edges if lacking else ()):
            lacking = {at: name for at, name in lacking.items() if not planes[at].any()}
    return list(lacking.values())
