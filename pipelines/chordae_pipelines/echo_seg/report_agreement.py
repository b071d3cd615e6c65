"""The report's section on how well ejection fractions and volumes agree with the reference."""

from collections.abc import Callable

import pandas as pd

from chordae.evaluation.names import MAIN
from chordae.evaluation.results import Result, Results
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.tasks.number.report.charts import agreement_chart
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target
from chordae_pipelines.echo_seg.measurement.cardiac_function import (
    ATRIAL_VOLUME,
    BIPLANE,
    PLAUSIBLE_FRACTIONS,
)

Evaluate = Callable[[pd.DataFrame], Results]
FRACTION = "ef_percent"
MEASURES = {
    FRACTION: "Ejection fraction, points",
    "edv_ml": "End-diastolic volume, ml",
    "esv_ml": "End-systolic volume, ml",
    ATRIAL_VOLUME: "Atrial volume, ml",
}
_FEWEST_PATIENTS = 3
_HEADER = ["", "n", "Implausible", "Bias", "Lower limit", "Upper limit", "Mean absolute error", "r"]
_NOTE = (
    "Both sides are by Simpson’s method of discs: the reference from the labelled ED and ES masks, and "
    "the model from its own masks and, in a video, its own choice of frames. Intervals are by patient, and "
    f"need ten of them. An ejection fraction outside {PLAUSIBLE_FRACTIONS[0]}% to {PLAUSIBLE_FRACTIONS[1]}% "
    "is implausible, and counts in every figure. Figures “where measured” omit failures, and so flatter."
)


def function_section(examinations: pd.DataFrame, evaluate: Evaluate) -> Section:
    title = "Cardiac function"
    if FRACTION not in examinations:
        return Section(title, [Paragraph("Not measured: none of the structures is called “cavity”.")])
    referenced = examinations.dropna(subset=f"reference_{FRACTION}")
    alike = referenced["method"] == referenced["reference_method"]
    lost_a_view = ~alike & (referenced["empty_frames"] > 0) & (referenced["method"] != BIPLANE)
    failed = lost_a_view | (alike & referenced[FRACTION].isna())
    compared = referenced.assign(failed=failed)[alike | failed]
    rows: list[list[str]] = []
    plots: list[Block] = []
    for measure in filter(examinations.__contains__, MEASURES):
        name, measure_rows = MEASURES[measure], []
        for variant, cases in compared.dropna(subset=f"reference_{measure}").groupby("variant", sort=False):
            # An unlabelled view without a spacing leaves no volume, through no fault of the model.
            lost = cases["failed"] | (cases[measure].isna() & cases["esv_ml"].notna())
            measured = cases[~lost].dropna(subset=measure)
            if failures := int(lost.sum()):
                reason = f"No figures: an empty mask left {text.count(failures, 'examination')} unmeasured"
                measure_rows.append([variant, text.count(len(measured) + failures), reason])
            if measured["patient_id"].nunique() >= _FEWEST_PATIENTS:
                found, suffix = _agreement(measured, measure, evaluate), ", where measured" * bool(failures)
                measure_rows.append([f"{variant}{suffix}", *_cells(measured, found)])
                if variant == MAIN and found.tables:
                    plots.append(agreement_chart(found, f"{name.lower()}{suffix}"))
        rows += [[name], *measure_rows] if measure_rows else []
    unlike = [
        Paragraph(
            f"Left out for {variant}: {text.count(count, 'examination')} whose labelled views are not the "
            "ones that a model measures."
        )
        for variant, count in referenced[~alike & ~failed].groupby("variant").size().items()
    ]
    if not rows:
        reason = "Fewer than three test patients have ED and ES frames labelled in an apical view."
        return Section(title, [Paragraph(reason), *unlike])
    return Section(title, [Table(_HEADER, rows, "Agreement on the test split.", _NOTE), *unlike, *plots])


def _agreement(measured: pd.DataFrame, measure: str, evaluate: Evaluate) -> Result:
    """The measurement is judged as any estimate of a number is."""
    truth = measured[f"reference_{measure}"].to_frame(measure)
    columns = Scores.of(Target(measure, "number")).columns(truth, measured[[measure]].to_numpy(float))
    (result,) = evaluate(
        measured.filter(["patient_id", "exam_id", "split", "fold"]).assign(**columns)
    ).leading.values()
    return result


def _cells(measured: pd.DataFrame, found: Result) -> list[str]:
    lines = map(found.get, ("bias", "loa_lower", "loa_upper"))
    return [
        text.count(len(measured)),
        text.count(int(measured["implausible_ef"].sum())),
        *(text.estimate(each, 1, signed=True, marked=False) for each in lines),
        text.number(found.get("mae").value, 1),
        text.number(found.get("pearson").value, 2),
    ]
