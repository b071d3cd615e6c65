"""`chordae drift`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from chordae.cli.coding import MissingCodes, TrueValues, coding_of
from chordae.cli.life_cycle import Webhook, output_to_stderr
from chordae.cli.prediction import Model
from chordae.core.console import complain, say


def drift(
    model: Model,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="A cohort to score now. Default: the scoring log.")
    ] = None,
    dataset: Annotated[str, Option(metavar="D", help="The layout of --data, as for init.")] = "manifest",
    labels: Annotated[
        Path | None, Option(metavar="TABLE", help="Labels that came later, by patient_id or exam_id.")
    ] = None,
    label: Annotated[
        list[str] | None, Option(metavar="MODEL=COLUMN", help="The column for one of the model's labels.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="A date, or days ago such as 30d. For the log, 90d.")
    ] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Only what came before this.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The report's folder. Default: results/<name>/drift.")
    ] = None,
    alpha: Annotated[
        float, Option(min=1e-6, max=0.5, help="The chance of any false alarm, over all the checks.")
    ] = 0.05,
    other_site: Annotated[
        bool, Option("--other-site", help="Its patient_ids have nothing to do with those of the study.")
    ] = False,
    max_unreadable: Annotated[
        float | None, Option(min=0, max=1, metavar="SHARE", help="Stop if more recordings cannot be read.")
    ] = None,
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="If that is the finding, send a recalibrated version to the gate.")
    ] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="If that is the finding, run `chordae retrain`.")
    ] = False,
    webhook: Webhook = None,
    missing_code: MissingCodes = None,
    true_value: TrueValues = None,
) -> None:
    """Compare new examinations with those that a model was developed on.

    Prints a line of JSON. Exits with 0 if stable, 2 on bad input, 20 with too few patients, 21 if shifted,
    22 if the model needs recalibration, and 23 if it needs retraining.
    """
    from chordae.operations.drift import running
    from chordae.operations.drift.assessment import Finding
    from chordae.operations.drift.remedies import Remedies
    from chordae.operations.drift.window import Span
    from chordae.operations.promotion.webhook import check_address, post
    from chordae.tracking.loaded_model import LoadedModel

    if webhook:
        check_address(webhook)
    request = running.Request(
        span=Span.of(since, until),
        data=data,
        dataset=dataset,
        labels=labels,
        columns=label or (),
        other_site=other_site,
        max_unreadable=max_unreadable,
        alpha=alpha,
        coding=coding_of(missing_code, true_value),
    )
    subject = LoadedModel.of(model)
    out = running.report_folder(out, subject.pinned)
    allowed = [Finding.RECALIBRATE] * recalibrate + [Finding.RETRAIN] * retrain
    remedies = Remedies.of(allowed, subject) if allowed else None
    findings = running.look_for_drift(subject, request)
    running.write_findings(findings, out)
    running.write_summary(document := findings.as_json(), out)
    warnings = (f"warning: {warning}" for warning in findings.window.warnings)
    for line in (*findings.window.notes, document["text"], *warnings, f"Report: {out / 'report.html'}"):
        complain(line)
    if remedies:
        with output_to_stderr():
            action = remedies.apply(subject, request, findings)
        if action:
            complain(action["text"])
            document |= {"action": action, "text": f"{document['text']}\n{action['text']}"}
            running.write_summary(document, out)
    say(json.dumps(document))
    if webhook:
        post(webhook, document)
    raise Exit(findings.assessment.finding.status)
