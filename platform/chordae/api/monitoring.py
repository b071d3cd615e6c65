"""A model on other examinations: validation on another cohort, and drift."""

import os
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from chordae.api.arguments import (
    Names,
    Pairs,
    PathLike,
    Resamples,
    Seed,
    Sensitivity,
    Share,
    as_list,
    as_path,
)
from chordae.api.calls import in_own_process
from chordae.api.life_cycle import webhook_address
from chordae.api.results import Drift, Transport, report_files, report_folder
from chordae.api.tables import Codes, TableLike, as_table, coding_of, protect_copies_of
from chordae.core.errors import InputError
from chordae.study.workspace.access import protect_output


@in_own_process
def transport(
    model: PathLike,
    *,
    data: TableLike,
    out: PathLike | None = None,
    dataset: str = "manifest",
    label: Pairs = None,
    definitions: PathLike | None = None,
    source: TableLike | None = None,
    source_dataset: str | None = None,
    register: Literal["platt", "prior_shift"] | None = None,
    name: str | None = None,
    max_unreadable: Share | None = None,
    by: Names = None,
    prior: Pairs = None,
    threshold: Pairs = None,
    split: str | None = None,
    sensitivity: Sensitivity = 0.9,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    missing_code: Codes = None,
    true_value: Codes = None,
    kind: Pairs = None,
    workspace: PathLike | None = None,
) -> Transport:
    """Validate a frozen model on another cohort, `data`, beside its results at its own site, `source`.

    `label` maps the model's labels to the cohort's columns. `register` also registers a version that is
    recalibrated in that way. `out` is a folder for the report, its tables and the predictions.
    """
    from chordae.operations.transport import running
    from chordae.operations.transport.sites import Request
    from chordae.study.workspace.sources import files_of_cohort

    cohort, own_site, file = as_table(data, "data"), as_table(source, "source"), as_path(out)
    if source_dataset and not own_site:
        raise InputError("--source-dataset needs --source, the folder that holds it.")
    request = Request(
        dataset=dataset,
        path=cohort,
        definitions=as_path(definitions),
        by=as_list(by) or None,
        split=split,
        max_unreadable=max_unreadable,
    )
    given = running.Options(
        labels=as_list(label),
        priors=as_list(prior),
        thresholds=as_list(threshold),
        source=own_site,
        source_dataset=source_dataset,
        register=register,
        name=name,
        sensitivity=sensitivity,
        bootstrap=bootstrap,
        seed=seed,
        coding=coding_of(missing_code, true_value, kind),
    )
    if file:
        protect_copies_of(data, source)
        protect_output(file, (path for each in (cohort, own_site) if each for path in files_of_cohort(each)))
    with report_folder(file) as folder:
        page = running.transport(os.fspath(model), request, given, folder)
        return Transport._of_page(page, folder, file, "predictions.csv")


@in_own_process
def drift(
    model: PathLike,
    *,
    data: TableLike | None = None,
    dataset: str = "manifest",
    labels: TableLike | None = None,
    label: Pairs = None,
    since: str | date | None = None,
    until: str | date | None = None,
    out: PathLike | None = None,
    alpha: Annotated[float, Field(ge=1e-6, le=0.5)] = 0.05,
    other_site: bool = False,
    max_unreadable: Share | None = None,
    recalibrate: bool = False,
    retrain: bool = False,
    webhook: str | None = None,
    missing_code: Codes = None,
    true_value: Codes = None,
    workspace: PathLike | None = None,
) -> Drift:
    """Compare new examinations, from `data` or the scoring log, with those that a model was developed on.

    `labels` is a table of labels that came later. `since` and `until` are dates, or days ago such as "30d".
    The report goes to `out`, by default results/<name>/drift. `recalibrate` and `retrain` allow that action
    if the finding calls for it.
    """
    from chordae.operations.drift import running
    from chordae.operations.drift.window import Span
    from chordae.operations.promotion.webhook import post

    address = webhook_address(webhook)
    request = running.Request(
        span=Span.of(*(when.isoformat() if isinstance(when, date) else when for when in (since, until))),
        data=as_table(data, "data"),
        dataset=dataset,
        labels=as_table(labels, "labels"),
        columns=as_list(label),
        other_site=other_site,
        max_unreadable=max_unreadable,
        alpha=alpha,
        coding=coding_of(missing_code, true_value),
        recalibrate=recalibrate,
        retrain=retrain,
    )
    document, folder = running.check_drift(os.fspath(model), request, as_path(out))
    if address:
        post(address, document)
    return Drift(summary=document["text"], folder=folder, details=document, _files=report_files(folder))
