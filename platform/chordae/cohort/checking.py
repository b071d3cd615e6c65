"""Checks a manifest on its own, outside any study."""

from collections.abc import Sequence
from pathlib import Path

from chordae.cohort.exclusions import describe_unreadable
from chordae.cohort.expectations import class_counts, manifest_suite, split_suite
from chordae.cohort.files import examine_manifest
from chordae.cohort.manifest import class_names, label_candidates, read_manifest
from chordae.cohort.validation import enforce
from chordae.study.loading import parse_section
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.meanings import DEMOGRAPHICS
from chordae.tasks.data import Data, Masks
from chordae.tasks.masks.manifest_columns import has_masks


def check_alone(
    path: Path,
    labels: Sequence[str],
    covariates: Sequence[str],
    data_docs: Path | None,
    coding: Coding = UNDECLARED,
) -> list[str]:
    """What was found, in lines. Without `labels` or `covariates`, those that `init` would take."""
    table = read_manifest(path)
    candidates = [column for column in label_candidates(table) if column not in map(table.find, covariates)]
    masks = Masks() if has_masks(table) and not labels else None
    labels = labels or (candidates if len(candidates) == 1 and masks is None else [])
    demographics = filter(None, map(table.find, DEMOGRAPHICS))
    covariates = covariates or [column for column in demographics if column not in map(table.find, labels)]
    classes = {label: names for label in labels if (names := class_names(table, label))}
    data = parse_section(
        Data, {"labels": labels, "classes": classes, "covariates": covariates, "masks": masks}, "the options"
    ).updated(coding)
    manifest = examine_manifest(table, table.path.parent, data, covariates)
    rows, advice = manifest.rows, enforce(manifest_suite(manifest, data), data_docs)
    if rows["split"].notna().all():
        enforce(split_suite(rows.drop_duplicates("exam_id"), labels, manifest.source))
    unreadable = describe_unreadable(
        manifest.source, rows["path"], manifest.files["unreadable"], data.max_unreadable
    )
    examinations, patients = rows.drop_duplicates("exam_id"), rows["patient_id"].nunique()
    return [
        f"Valid: {len(rows)} recordings in {len(examinations)} examinations of {patients} patients.",
        *(f"{label}: {class_counts(examinations[label])}." for label in labels),
        *advice,
        *([] if labels or data.masks else ["No label was checked: name one with --label."]),
        *(f"A study would exclude {line}" for line in unreadable),
    ]
