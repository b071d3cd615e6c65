"""`chordae drift`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import chordae
from chordae.cli import options
from chordae.core.console import output_to_stderr, say


def drift(
    model: options.Model,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="A cohort to score now. Default: use the scoring log.")
    ] = None,
    dataset: options.Dataset = "manifest",
    labels: Annotated[
        Path | None, Option(metavar="TABLE", help="Labels that came later, by patient_id or exam_id.")
    ] = None,
    label: options.LabelColumns = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="A date, or days ago such as 30d. Default for the log: 90d.")
    ] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Only examinations before this.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The report's folder. Default: results/<name>/drift.")
    ] = None,
    alpha: Annotated[
        float, Option(min=1e-6, max=0.5, help="The chance of any false alarm, over all the checks.")
    ] = 0.05,
    other_site: options.OtherSite = False,
    max_unreadable: options.MaxUnreadable = None,
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="If the model needs it, send a recalibrated version to the gate.")
    ] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="If the model needs it, run `chordae retrain`.")
    ] = False,
    webhook: options.Webhook = None,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
) -> None:
    """Compare new examinations with those that a model was developed on.

    Prints a line of JSON. Exits with 0 if stable, 2 on bad input, 20 with too few patients, 21 if shifted,
    22 if the model needs recalibration, and 23 if it needs retraining.
    """
    with output_to_stderr():
        details = chordae.drift(**locals()).details
    say(json.dumps(details))
    raise Exit(details["status"])
