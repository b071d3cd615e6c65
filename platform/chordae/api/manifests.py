"""Building and checking manifests."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from chordae.api.arguments import Names, Pairs, PathLike, as_list, as_path
from chordae.api.calls import in_own_process, in_this_process
from chordae.api.tables import Codes, TableLike, as_table, coding_of, path_of, protect_copies_of
from chordae.core.console import say
from chordae.study.workspace.access import protect_output
from chordae.tables.writing import write_table


@in_this_process
def manifest(
    folder: PathLike,
    *,
    labels: TableLike,
    on: str,
    out: PathLike | None = None,
    match: Literal["name", "folder", "file", "patient", "accession", "study"] | None = None,
    reader: Names = None,
    consensus: str = "diagnosis",
) -> pd.DataFrame:
    """Build a manifest from a folder of recordings and a table of labels, and print what was left out.

    `on` is the column that holds the patient, the accession number, the study or the file's name. The
    manifest's cells are text. Its paths start from the folder of `out`, or else from the current one.
    """
    from chordae.cohort.join_summary import summarise_join
    from chordae.cohort.joining import join_labels
    from chordae.study.workspace.sources import files_in

    recordings, table, file = as_path(folder), as_table(labels, "labels"), as_path(out)
    joined = join_labels(recordings, table, on, file, match, as_list(reader), consensus)
    if file:
        protect_copies_of(labels)
        protect_output(file, [path_of(table), *files_in(recordings)])
        write_table(joined.manifest, file)
    say(f"{f'Wrote {file}' if file else 'Built the manifest'}, matching {on!r} to {joined.matched_by}.")
    say("\n".join(summarise_join(joined, recordings, path_of(table))))
    return joined.manifest


@in_this_process
def link(
    manifest: TableLike,
    *,
    labels: TableLike,
    date: str,
    out: PathLike | None = None,
    days: Annotated[int, Field(ge=0)] = 365,
    direction: Literal["after", "before", "either"] = "after",
    every: bool = False,
    exact_times: bool = False,
) -> pd.DataFrame:
    """Give each recording the nearest label within `days`, and print how many remain at each step.

    `date` is the labels' column of dates. Only a patient's latest examination is kept, unless `every` is
    set. The new manifest's paths start from the folder of `out`, or else from the current one.
    """
    from chordae.cohort.dated_labels import link_labels
    from chordae.cohort.linking import Link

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
    manifest: TableLike,
    *,
    label: Names = None,
    covariate: Names = None,
    docs: PathLike | None = None,
    missing_code: Codes = None,
    true_value: Codes = None,
    kind: Pairs = None,
) -> list[str]:
    """Check a manifest and its files. Raises InputError if it is invalid, or returns a summary in lines.

    `docs` is a folder for Great Expectations' Data Docs.
    """
    from chordae.study.manifest_check import check_manifest

    table, coding = as_table(manifest, "manifest"), coding_of(missing_code, true_value, kind)
    return check_manifest(table, as_list(label), as_list(covariate), as_path(docs), coding)
