"""The arguments that several functions share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from chordae.api.arguments import Codes, Names, Option, Pairs, PathLike

Workspace = Annotated[PathLike | None, Option("A folder in the workspace. Default: the current folder.")]
Check = Annotated[bool, Option("Raise an error on a failure. If false, the failure is only returned.")]
Model = Annotated[PathLike, Option("NAME@ALIAS, NAME/VERSION, or a model's folder.")]
Studies = Annotated[str | None, Option("One study. Default: all of them, in turn.")]
Dataset = Annotated[
    str, Option("The layout of --data: manifest, or a data set such as covid-blues or mimic-iv.", "NAME")
]
Unit = Annotated[
    Literal["examination", "recording"] | None,
    Option("What a label describes. Default: each recording, if it plainly varies within examinations."),
]
LabelColumns = Annotated[
    Pairs, Option("The column for one of the model's labels. Default: its own name.", "MODEL=COLUMN")
]
OtherSite = Annotated[bool, Option("These patient_ids are unrelated to the study's, even where they match.")]
MaxUnreadable = Annotated[
    float | None,
    Option(
        "Stop if a larger share of recordings is unreadable. Default: the study's.", "SHARE", min=0, max=1
    ),
]
Webhook = Annotated[str | None, Option("Also post each summary here.", "URL", envvar="CHORDAE_WEBHOOK_URL")]
Grades = Annotated[
    Names | Mapping[str, str | Sequence[str | float]],
    Option("This label's grades, lowest first. May be repeated.", "LABEL=A,B,C"),
]

Out = Annotated[PathLike | None, Option("The folder for report.html and the tables.", "DIR")]
By = Annotated[Names, Option("Also report subgroups by this column.", "COLUMN")]
Priors = Annotated[
    Pairs,
    Option(
        "Shift risks to prevalence P, from the prevalence Q in training (0.5 with balanced weights).",
        "LABEL=P[:Q]",
    ),
]
Thresholds = Annotated[
    Pairs,
    Option(
        "Call a raw score of T or more positive. Default: chosen on the development rows, if any.", "LABEL=T"
    ),
]
CutOffs = Annotated[
    Names, Option("Also treat a number as a binary label, such as 'ef<50' or 'age>=65'.", "'LABEL<N'")
]
SENSITIVITY = "The sensitivity at which specificity is measured and thresholds are chosen."
# With fewer, the 2.5th percentile is little more than the smallest resample.
Resamples = Annotated[int, Option("The number of bootstrap resamples of the patients.", "N", min=20)]
Seed = Annotated[int, Option("The seed of the resamples and folds.", "N", min=0)]

MissingCodes = Annotated[
    Codes, Option("A number, such as -99, that means unknown.", "[COLUMN=]N", panel="Covariates")
]
TrueValues = Annotated[
    Codes, Option("A real value that looks like such a code.", "[COLUMN=]N", panel="Covariates")
]
Kinds = Annotated[Pairs, Option("Read it as a number, or as a category.", "COLUMN=KIND", panel="Covariates")]
