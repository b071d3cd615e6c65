"""A model on other examinations: validation on another cohort, and drift."""

from datetime import date
from typing import Annotated, Literal

from chordae.api import options
from chordae.api.arguments import (
    Option,
    PathLike,
    TableLike,
    as_list,
    as_path,
    as_table,
    as_text,
    coding_of,
    path_of,
    protect_copies_of,
)
from chordae.api.decorators import in_own_process
from chordae.api.results import Drift, Transport, report_files, report_folder
from chordae.core.errors import InputError
from chordae.study.workspace.access import protect_output


@in_own_process
def transport(
    model: options.Model,
    *,
    data: Annotated[TableLike, Option("The other cohort: a manifest or a data set.")],
    out: options.Out = None,
    dataset: options.Dataset = "manifest",
    label: options.LabelColumns = None,
    definitions: Annotated[
        PathLike | None, Option("Label definitions, in place of the data set's own.", "FILE")
    ] = None,
    source: Annotated[
        TableLike | None, Option("Predictions at the model's own site. Default: its study's test split.")
    ] = None,
    source_dataset: Annotated[
        str | None, Option("Score --source as a data set with this layout.", "NAME")
    ] = None,
    register: Annotated[
        Literal["platt", "prior_shift", "offset", "linear"] | None,
        Option(
            "Also register a version that is recalibrated in this way. offset and linear are for numbers."
        ),
    ] = None,
    name: Annotated[str | None, Option("The name to register it under. Default: the model's.")] = None,
    max_unreadable: options.MaxUnreadable = None,
    by: options.By = None,
    prior: options.Priors = None,
    threshold: options.Thresholds = None,
    split: Annotated[str | None, Option("Only this split of the cohort.", "NAME")] = None,
    sensitivity: Annotated[float, Option(options.SENSITIVITY, min=0.01, max=1)] = 0.9,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
    workspace: options.Workspace = None,
) -> Transport:
    """Validate a frozen model on another cohort, and recalibrate it."""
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
        protect_output(file, files_of_cohort(cohort))
        if own_site:  # a data set, or else a table of predictions, which lists no files
            protect_output(file, files_of_cohort(own_site) if source_dataset else [path_of(own_site)])
    with report_folder(file) as folder:
        page = running.transport(as_text(model), request, given, folder)
        return Transport._of_page(page, folder, file, "predictions.csv")


@in_own_process
def drift(
    model: options.Model,
    *,
    data: Annotated[TableLike | None, Option("A cohort to score now. Default: use the scoring log.")] = None,
    dataset: options.Dataset = "manifest",
    labels: Annotated[
        TableLike | None, Option("Labels that came later, by patient_id or exam_id.", "TABLE")
    ] = None,
    label: options.LabelColumns = None,
    since: Annotated[
        str | date | None, Option("A date, or days ago such as 30d. Default for the log: 90d.", "WHEN")
    ] = None,
    until: Annotated[str | date | None, Option("Only examinations before this.", "WHEN")] = None,
    out: Annotated[
        PathLike | None, Option("The report's folder. Default: results/<name>/drift.", "DIR")
    ] = None,
    alpha: Annotated[
        float, Option("The chance of any false alarm, over all the checks.", min=1e-6, max=0.5)
    ] = 0.05,
    other_site: options.OtherSite = False,
    max_unreadable: options.MaxUnreadable = None,
    recalibrate: Annotated[
        bool, Option("If the model needs it, send a recalibrated version to the gate.")
    ] = False,
    retrain: Annotated[bool, Option("If the model needs it, run `chordae retrain`.")] = False,
    webhook: options.Webhook = None,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    workspace: options.Workspace = None,
) -> Drift:
    """Compare new examinations with those that a model was developed on."""
    from chordae.operations.drift import running
    from chordae.operations.drift.window import Span
    from chordae.operations.promotion.webhook import check_address, post

    if webhook:
        check_address(webhook)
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
    document, folder = running.check_drift(as_text(model), request, as_path(out))
    if webhook:
        post(webhook, document)
    return Drift(summary=document["text"], folder=folder, details=document, _files=report_files(folder))
