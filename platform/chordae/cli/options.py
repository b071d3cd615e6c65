"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[str, Argument(help="NAME@ALIAS, NAME/VERSION, or a model's folder.")]
Studies = Annotated[str | None, Argument(help="One study. Default: all of them, in turn.")]
Dataset = Annotated[
    str,
    Option(
        metavar="NAME", help="The layout of --data: manifest, or a data set such as covid-blues or mimic-iv."
    ),
]
LabelColumns = Annotated[
    list[str] | None,
    Option(metavar="MODEL=COLUMN", help="The column for one of the model's labels. Default: its own name."),
]
OtherSite = Annotated[
    bool,
    Option("--other-site", help="These patient_ids are unrelated to the study's, even where they match."),
]
MaxUnreadable = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        metavar="SHARE",
        help="Stop if a larger share of recordings is unreadable. Default: the study's.",
    ),
]
Webhook = Annotated[
    str | None, Option(metavar="URL", envvar="CHORDAE_WEBHOOK_URL", help="Also post each summary here.")
]

Out = Annotated[Path, Option(metavar="DIR", help="The folder for report.html and the tables.")]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="Also report subgroups by this column.")]
Priors = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=P[:Q]",
        help="Shift risks to prevalence P, from the prevalence Q in training (0.5 with balanced weights).",
    ),
]
Thresholds = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=T",
        help="Call a raw score of T or more positive. Default: chosen on the development rows, if any.",
    ),
]
SENSITIVITY = "The sensitivity at which specificity is measured and thresholds are chosen."
# With fewer, the 2.5th percentile is little more than the smallest resample.
Resamples = Annotated[
    int, Option(min=20, metavar="N", help="The number of bootstrap resamples of the patients.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of the resamples and folds.")]

_COVARIATES = "Covariates"
MissingCodes = Annotated[
    list[str] | None,
    Option(
        metavar="[COLUMN=]N", help="A number, such as -99, that means unknown.", rich_help_panel=_COVARIATES
    ),
]
TrueValues = Annotated[
    list[str] | None,
    Option(
        metavar="[COLUMN=]N", help="A real value that looks like such a code.", rich_help_panel=_COVARIATES
    ),
]
Kinds = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=KIND", help="Read it as a number, or as a category.", rich_help_panel=_COVARIATES),
]
