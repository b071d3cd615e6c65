"""`chordae evaluate` and `chordae compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chordae.cli.options import Kinds, MissingCodes, TrueValues
from chordae.core.console import say
from chordae.core.errors import InputError

if TYPE_CHECKING:
    from chordae.report.page import Page
    from chordae.tasks.binary.operating_point import OperatingPoint

Out = Annotated[Path, Option(metavar="DIR", help="Folder for report.html and the tables.")]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="Also report by this column.")]
Priors = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=P[:Q]",
        help="Shift risks to prevalence P, from the Q that training saw (0.5 with balanced weights).",
    ),
]
Thresholds = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=T",
        help="Call a raw score of T or more positive. Default: fixed on development rows, if any.",
    ),
]
Sensitivity = Annotated[
    float,
    Option(min=0.01, max=1, help="The sensitivity at which specificity is read and thresholds are fixed."),
]
TargetSensitivity = Annotated[
    float | None,
    Option(
        min=0.01,
        max=1,
        help="The sensitivity at which specificity is read and thresholds are fixed. "
        "Default: the study's, or 0.9.",
    ),
]
# With fewer, the 2.5th percentile is little more than the smallest resample.
Resamples = Annotated[int, Option(min=20, metavar="N", help="Number of resamples of the patients.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the resamples and folds.")]
WithTraining = Annotated[
    bool,
    Option("--with-training-patients", help="Keep the patients whom the model learnt from. They flatter it."),
]


def evaluate(
    predictions: Annotated[
        str,
        Argument(help="A table with patient_id, y_<label> and p_<label>, or dice; runs:/ID; or NAME@ALIAS."),
    ],
    out: Out,
    by: By = None,
    prior: Priors = None,
    threshold: Thresholds = None,
    split: Annotated[
        str | None, Option(metavar="S", help="Only this split. Default: each on its own.")
    ] = None,
    sensitivity: TargetSensitivity = None,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    with_training: WithTraining = False,
    missing_code: MissingCodes = None,
    true_value: TrueValues = None,
    kind: Kinds = None,
) -> None:
    """Evaluate any model's predictions: discrimination, calibration, utility and subgroups."""
    from chordae.api.tables import coding_of
    from chordae.core.hashing import file_hash
    from chordae.study.reports.segmentation import write_frames_report
    from chordae.study.reports.standalone import write_evaluation_report
    from chordae.tasks.binary import options
    from chordae.tasks.evaluation_options import EvaluationOptions
    from chordae.tasks.excluded_rows import rows_to_judge
    from chordae.tasks.masks.frames import holds_frames, parse_frames
    from chordae.tasks.predictions import choose, parse_predictions, predictions_table

    source, columns = _locate(predictions), list(dict.fromkeys(by or ()))
    text, left_out = rows_to_judge(predictions_table(source, columns), with_training=with_training)
    coding = coding_of(missing_code, true_value, kind)
    table = (parse_frames if holds_frames(text) else parse_predictions)(text, columns, coding)
    plan = EvaluationOptions(
        by=columns,
        split=split and choose(split, table.splits, f"{source}: the split"),
        priors=options.priors(prior or (), table),
        thresholds=options.own_thresholds(table) | options.thresholds(threshold or (), table),
        own_points=_own_points(predictions, sensitivity),
        carried=options.own_calibrators(table, source),
        sensitivity=options.sensitivity(sensitivity, table),
        bootstrap=bootstrap,
        seed=seed,
    )
    if table.labels:
        show(write_evaluation_report(table, plan, source, out, left_out), out)
    else:
        provenance = {"Predictions, SHA-256": file_hash(source)}
        show(write_frames_report(table, plan, provenance, out, warnings=left_out), out)


def compare(
    a: Annotated[str, Argument(help="A predictions table, runs:/ID or NAME@ALIAS.")],
    b: Annotated[str, Argument(help="Another, or a table of readers' calls: exam_id, reader, call.")],
    out: Out,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Only this label.")] = None,
    threshold: Thresholds = None,
    split: Annotated[str | None, Option(metavar="S", help="Default: the test split, if any.")] = None,
    variant_a: Annotated[str | None, Option(metavar="NAME", help="A's variant. Default: main.")] = None,
    variant_b: Annotated[str | None, Option(metavar="NAME", help="B's variant. Default: main.")] = None,
    sensitivity: TargetSensitivity = None,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    with_training: WithTraining = False,
) -> None:
    """Compare two models, or a model and human readers, on the examinations that they share."""
    from chordae.evaluation.comparison import compare as compare_pairs
    from chordae.study.reports.readers import holds_calls, pair_readers
    from chordae.study.reports.standalone import write_comparison_report
    from chordae.tasks.binary import options
    from chordae.tasks.comparison import Pairing, pair_models
    from chordae.tasks.evaluation_options import EvaluationOptions
    from chordae.tasks.excluded_rows import rows_to_judge
    from chordae.tasks.masks.comparison import compare_frames
    from chordae.tasks.masks.frames import holds_frames
    from chordae.tasks.predictions import choose

    (first, of_a), (second, of_b) = (
        rows_to_judge(options.read_either(_locate(each)), with_training=with_training) for each in (a, b)
    )
    name_a, name_b = options.side_names((a, variant_a), (b, variant_b))
    model = options.side(name_a, first, variant_a, _own_points(a, sensitivity))
    labels = [choose(name, model.predictions.labels, f"{first.path}: the label") for name in label or ()]
    thresholds = options.thresholds(threshold or (), model.predictions)
    target = options.sensitivity(sensitivity, model.predictions)
    plan = EvaluationOptions(
        split=split, thresholds=thresholds, sensitivity=target, bootstrap=bootstrap, seed=seed
    )
    if holds_frames(first) != holds_frames(second):
        raise InputError(
            f"of {first.path} and {second.path}, only one is a segmentation's table, with a column `dice`."
        )
    other = (
        None if holds_calls(second) else options.side(name_b, second, variant_b, _own_points(b, sensitivity))
    )
    if other and holds_frames(second):
        contrasts, warnings = compare_frames([(model, other)], plan)
        pairing = Pairing([], warnings)
    else:
        pairing = (
            pair_models(model, other, plan, labels) if other else pair_readers(model, second, plan, labels)
        )
        contrasts = compare_pairs(pairing.pairs, plan)
    left_out = [f"{name}: {each}" for name, own in ((name_a, of_a), (name_b, of_b)) for each in own]
    pairing = Pairing(pairing.pairs, [*left_out, *pairing.warnings])
    synthetic = any(side.predictions.synthetic for side in (model, other) if side)
    show(write_comparison_report(pairing, contrasts, plan, [first.path, second.path], synthetic, out), out)


def _locate(argument: str) -> Path:
    """A table's own path, or that of the predictions behind `runs:/ID` or `NAME@ALIAS`."""
    from chordae.tasks.binary.options import is_reference
    from chordae.tracking.lookup import predictions_of

    return predictions_of(argument) if is_reference(argument) else Path(argument)


def _own_points(argument: str, sensitivity: float | None) -> "dict[str, OperatingPoint]":
    """A version is judged at the thresholds that its users get, unless another target is given."""
    from chordae.model.model_json import read_description
    from chordae.tasks.binary.options import is_reference
    from chordae.tasks.calibrators import calibrator_of, operating_points
    from chordae.tracking.lookup import download_model

    if sensitivity or argument.startswith("runs:/") or not is_reference(argument):
        return {}
    saved = read_description(download_model(argument))["operating"]
    return operating_points({label: calibrator_of(own) for label, own in saved.items()})


def show(page: "Page", out: Path) -> None:
    say(("Synthetic data. " if page.synthetic else "") + page.verdict.summary)
    width = max((len(name) for name, _ in page.verdict.figures), default=0)
    for name, figure in page.verdict.figures:
        say(f"  {name:<{width}}  {figure}")
    for warning in page.verdict.warnings:
        say(f"warning: {warning}")
    say(f"Report: {out / 'report.html'}")
