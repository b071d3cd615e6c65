"""`chordae validate`: checks a manifest on its own, outside any study."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chordae.cohort.expectations import class_counts
from chordae.cohort.manifest import label_candidates, read_manifest
from chordae.cohort.units import EXAMINATION, Unit, in_units
from chordae.cohort.unreadable import describe_unreadable
from chordae.cohort.validation import enforce
from chordae.study.loading import parse_data
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.column_names import DEMOGRAPHICS
from chordae.tables.table import CellError, Table
from chordae.tasks.expectations import manifest_suite, split_suite
from chordae.tasks.file_labels import declare_file_labels, describe_file_labels, file_label_sections
from chordae.tasks.kind_inference import Choice, declare_labels, describe_label, label_choices
from chordae.tasks.manifest import classes_of, examine_manifest
from chordae.tasks.unit_inference import declare_unit


def check_manifest(
    source: Path | Table,
    labels: Sequence[str],
    covariates: Sequence[str],
    data_docs: Path | None,
    coding: Coding = UNDECLARED,
    unit: Unit | None = None,
    grades: Sequence[str] = (),
) -> list[str]:
    """What was found, in lines. Without `labels` or `covariates`, those that `init` would take."""
    table = read_manifest(source)
    in_files, chosen = file_label_sections(table, [*labels, *(each.partition("=")[0] for each in grades)]), []
    choices = label_choices(table, declare_file_labels(in_files, labels, {}), grades)
    section = _data_section(table, in_files, list(choices.values()), covariates, coding)
    with suppress(CellError):  # the checks below name those rows, with every other fault
        chosen = declare_unit(section, table, parse_data(section, "the options"), unit)
    data = parse_data(section, "the options").updated(coding)
    manifest = examine_manifest(in_units(table, data.unit), table.path.parent, data, data.covariates)
    rows, advice = manifest.rows, enforce(manifest_suite(manifest, data), data_docs)
    examinations, patients = rows.drop_duplicates("exam_id"), rows["patient_id"].nunique()
    if rows["split"].notna().all():
        enforce(split_suite(examinations, data, manifest.source))
    unreadable = describe_unreadable(
        manifest.source, rows["path"], manifest.files["unreadable"], data.max_unreadable
    )
    within = f" in {len(examinations)} examinations" * (data.unit == EXAMINATION)
    kinds = [describe_label(section, label) for label in data.labels]
    return [
        f"Valid: {len(rows)} recordings{within} of {patients} patients.",
        *([f"Labels: {', '.join(kinds)}."] if kinds else []),
        *chosen,
        *(f"{name}: {class_counts(examinations[name], each)}." for name, each in classes_of(data).items()),
        *describe_file_labels(data),
        *advice,
        *([] if data.targets else ["No label was checked: name one with --label."]),
        *(f"A study would exclude {line}" for line in unreadable),
    ]


def _data_section(
    table: Table, section: dict[str, Any], labels: Sequence[Choice], covariates: Sequence[str], coding: Coding
) -> dict[str, Any]:
    if not labels:
        candidates = [name for name in label_candidates(table) if name not in map(table.find, covariates)]
        labels = [Choice(candidates[0])] if len(candidates) == 1 and not section else []
    declare_labels(section := section | {"missing_codes": coding.missing_codes}, table, labels)
    names, demographics = [each.column for each in labels], filter(None, map(table.find, DEMOGRAPHICS))
    covariates = covariates or [column for column in demographics if column not in map(table.find, names)]
    return section | {"labels": names, "covariates": covariates}
