"""Building and checking manifests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from chordae.api import options
from chordae.api.arguments import (
    Names,
    Option,
    PathLike,
    TableLike,
    as_list,
    as_path,
    as_table,
    coding_of,
    grade_options,
    path_of,
    protect_copies_of,
)
from chordae.api.decorators import in_own_process, in_this_process
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.study.workspace.access import protect_output

if TYPE_CHECKING:
    from pandas import DataFrame

Out = Annotated[PathLike | None, Option("The manifest to write.")]


@in_this_process
def manifest(
    folder: Annotated[PathLike, Option("The folder of recordings, or a COCO or CVAT file beside them.")],
    *,
    labels: Annotated[
        TableLike | None,
        Option(
            "A table of labels (CSV, TSV, XLSX or Parquet), or a COCO or CVAT file. Default: the folders."
        ),
    ] = None,
    on: Annotated[
        str | None,
        Option(
            "The table's column that holds the patient, the accession number, the study or the file's name."
        ),
    ] = None,
    out: Out = None,
    match: Annotated[
        Literal["name", "folder", "file", "patient", "accession", "study"] | None,
        Option("The part of each path, or the DICOM tag, that matches --on. Default: inferred."),
    ] = None,
    reader: Annotated[Names, Option("One reader's labels. Give it twice, for two readers.", "COLUMN")] = None,
    consensus: Annotated[
        str, Option("The final label: given where the readers differ, filled in elsewhere.", "COLUMN")
    ] = "diagnosis",
    folders: Annotated[
        Literal["labels", "patients", "ignored"] | None,
        Option("With no table: what the outermost folders name, other than splits. Default: inferred."),
    ] = None,
    patient: Annotated[
        str | None,
        Option(
            "With no table: a recording's patient is its `file`, its `folder`, or what this regular "
            "expression finds in its name. Default: inferred.",
            "RULE",
        ),
    ] = None,
) -> "DataFrame":
    """Build a manifest from a folder of recordings, with its labels from a table, from folders or from masks.

    Returns it with its cells as text. Its paths start from the folder of `out`, or else from the current one.
    """
    from chordae.cohort.from_folder import is_polygon_file, manifest_from_folder, recordings_beside
    from chordae.cohort.join_summary import summarise_join
    from chordae.cohort.joining import join_labels
    from chordae.study.workspace.sources import files_in
    from chordae.tables.writing import write_table

    recordings, file, table = (
        as_path(folder),
        as_path(out),
        None if labels is None else as_table(labels, "labels"),
    )
    if table is None and is_polygon_file(recordings):
        recordings, table = recordings_beside(recordings), recordings
    if table is None or (isinstance(table, Path) and is_polygon_file(table)):
        if on or match or reader:
            raise InputError("--on, --match and --reader need a table, in --labels.")
        rows, lines = manifest_from_folder(recordings, table, file, folders, patient)
        how = ""
    else:
        if not on:
            raise InputError(
                "--labels needs --on: its column that holds the patient, the study or the file's name."
            )
        if folders or patient:
            raise InputError(
                "--folders and --patient are for a folder with no table. Give the table a patient_id."
            )
        joined = join_labels(recordings, table, on, file, match, as_list(reader), consensus)
        rows, lines = joined.manifest, summarise_join(joined, recordings, path_of(table))
        how = f", matching {on!r} to {joined.matched_by}"
    if file:
        protect_copies_of(labels)
        protect_output(file, [*([] if table is None else [path_of(table)]), *files_in(recordings)])
        write_table(rows, file)
    say(f"{f'Wrote {file}' if file else 'Built the manifest'}{how}.")
    say("\n".join(lines))
    return rows


@in_this_process
def link(
    manifest: Annotated[TableLike, Option("A table with patient_id, path and acquired_at.")],
    *,
    labels: Annotated[TableLike, Option("A table with patient_id, a date and the labels.")],
    date: Annotated[str, Option("Its column of dates.", "COLUMN")],
    out: Out = None,
    days: Annotated[int, Option("The most days between a recording and its label.", min=0)] = 365,
    direction: Annotated[
        Literal["after", "before", "either"], Option("Whether the label comes after or before the recording.")
    ] = "after",
    every: Annotated[bool, Option("Keep every examination, not only a patient's latest.")] = False,
    exact_times: Annotated[bool, Option("Compare times of day, and not only calendar days.")] = False,
) -> "DataFrame":
    """Give each recording the nearest label in a window of time.

    Returns the new manifest, whose paths start from the folder of `out`, or else from the current one.
    """
    from chordae.cohort.dated_labels import link_labels
    from chordae.cohort.linking import Link
    from chordae.tables.writing import write_table

    rule = Link(days=days, direction=direction, one_a_patient=not every, calendar_days=not exact_times)
    recordings, table, file = as_table(manifest, "manifest"), as_table(labels, "labels"), as_path(out)
    linked = link_labels(recordings, table, date, rule, file)
    if file:
        protect_copies_of(manifest, labels)
        protect_output(file, [path_of(recordings), path_of(table)])
        write_table(linked.manifest, file)
    for step in linked.flow:
        say(f"{step.description}: {step.recordings:,} recordings of {step.patients:,} patients")
    return linked.manifest.reset_index(drop=True)


@in_own_process
def validate(
    manifest: Annotated[TableLike, Option("A table with one row for each recording.")],
    *,
    label: Annotated[
        Names,
        Option(
            "A label to check, as COLUMN[:KIND], or a mask's structure, as NAME=VALUE, where the value may "
            "be a number, a colour or a name in the files. May be repeated."
        ),
    ] = None,
    grades: options.Grades = None,
    unit: options.Unit = None,
    covariate: Annotated[
        Names, Option("A covariate to check. May be repeated. Default: age and sex.")
    ] = None,
    docs: Annotated[PathLike | None, Option("A folder for Great Expectations' Data Docs.", "DIR")] = None,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
) -> list[str]:
    """Check a manifest and its files.

    Raises InputError if it is invalid, and otherwise returns a summary in lines.
    """
    from chordae.study.manifest_check import check_manifest

    table, coding = as_table(manifest, "manifest"), coding_of(missing_code, true_value, kind)
    return check_manifest(
        table, as_list(label), as_list(covariate), as_path(docs), coding, unit, grade_options(grades)
    )
