"""The verdict's warnings about numbers and their cut-offs."""

from collections.abc import Callable, Iterator

from chordae.evaluation.conformal import LEVEL
from chordae.evaluation.estimate import FEW_PATIENTS
from chordae.evaluation.results import Result
from chordae.report import formatting as text
from chordae.tasks.binary.report.warnings import TOLERATED_SLOPES
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.report import weaker_subgroups

# A fault is worth a warning when it is both certain and at least this large.
TOLERATED_BIAS = 0.25  # of the MAE
TOLERATED_COVERAGE = (0.87, 0.97)


def warnings(numbers: Evaluation, cut_offs: Evaluation) -> Iterator[str]:
    fitted = {**numbers.options.registered, **(numbers.options.frozen or {})}
    for group in numbers.leading:
        if group.label in fitted and fitted[group.label].warning:
            yield f"{group.label}: {fitted[group.label].warning}"
    for results, faults in ((numbers, _of_number), (cut_offs, _of_cut_off)):
        if results.results:
            yield from _by_warning(results, faults)
            yield from weaker_subgroups(results)


def _by_warning(evaluation: Evaluation, faults: Callable[[Result], dict[str, bool]]) -> Iterator[str]:
    found = {group.label: faults(result) for group, result in evaluation.leading.items()}
    for warning in next(iter(found.values())):
        if labels := [label for label, applies in found.items() if applies[warning]]:
            yield f"{text.listing(labels)}: {warning}"


def _of_number(result: Result) -> dict[str, bool]:
    """Each warning, and whether it applies."""
    mae, gain, bias, slope, coverage = map(
        result.get, ("mae", "mae_minus_baseline", "bias", "calibration_slope", "interval_coverage")
    )
    far_off, (lowest, highest) = abs(bias.value) > TOLERATED_BIAS * mae.value, TOLERATED_COVERAGE
    too_flat, too_steep = slope.value < TOLERATED_SLOPES[0], slope.value > TOLERATED_SLOPES[1]
    return {
        f"with fewer than {FEW_PATIENTS} patients, every figure is rough.": 0
        < result.patients
        < FEW_PATIENTS,
        "the model is worse than predicting the mean for everyone.": gain.lower > 0,
        "the model is not shown to beat predicting the mean for everyone.": not (
            result.withheld or gain.upper < 0 or gain.lower > 0
        ),
        "the estimates are not shown to rise with the truth. If the label is skewed, a constant such as its "
        "median has a lower MAE than its mean, so the gain over the mean may say nothing of the model.": (
            gain.upper < 0 and not any(result.get(name).lower > 0 for name in ("pearson", "spearman"))
        ),
        "the estimates fall as the truth rises. Is a sign reversed?": result.get("pearson").upper < 0,
        "every estimate is exact. Rule out a leak of the label.": mae.value == 0,
        "the estimates are too high on average.": far_off and bias.lower > 0,
        "the estimates are too low on average.": far_off and bias.upper < 0,
        "the slope is far from 1, so estimates spread too widely or too little, or are in another unit.": (
            gain.upper < 0 or result.get("pearson").lower > 0
        )
        and ((too_flat and slope.upper < 1) or (too_steep and slope.lower > 1)),
        f"the prediction intervals hold the truth less often than the {LEVEL:.0%} that they promise.": (
            coverage.value < lowest and coverage.upper < LEVEL
        ),
        f"the prediction intervals are wider than {LEVEL:.0%} coverage needs.": (
            coverage.value > highest and coverage.lower > LEVEL
        ),
        "some rows have no prediction interval, and the coverage leaves them out.": (
            (coverage.rows or result.n) < result.n
        ),
    }


def _of_cut_off(result: Result) -> dict[str, bool]:
    auroc = result.get("auroc")
    return {
        "every true value lies on one side of this cut-off. Is it in the label’s unit?": not (
            result.tables or result.withheld
        ),
        f"one side has fewer than {FEW_PATIENTS} patients’ worth of rows, so its figures are rough.": (
            0 < result.minority_class_patients < FEW_PATIENTS
        ),
        "the AUROC’s interval includes 0.5, so the model is not shown to beat chance.": (
            auroc.lower <= 0.5 <= auroc.upper
        ),
        "the estimate passes the cut-off in under half of the rows whose truth does.": (
            result.get("sensitivity").upper < 0.5
        ),
    }
