"""This pipeline's own part of the report: cardiac function, and steadiness from frame to frame."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from chordae.cohort.manifest import TEST
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.segmentation.agreement import Agreement, agreement
from chordae.evaluation.segmentation.means import Means
from chordae.model.method import EXAMINATIONS
from chordae.params.sections import Evaluation
from chordae.params.study import MAIN
from chordae.report import formatting as text
from chordae.report.blocks import Block, Chart, Paragraph, Section, Table
from chordae.report.style import MUTED, PALETTE, panels
from chordae.stages.evaluate import Findings
from chordae.tables.reading import read_table
from chordae_pipelines.echo_seg.clinic.tables import SERIES

MEASURES = {
    "ef_percent": "Ejection fraction, points",
    "edv_ml": "End-diastolic volume, ml",
    "esv_ml": "End-systolic volume, ml",
}
_FEWEST_PATIENTS = 3
_TIMINGS = ("frames", "jitter", "ed_frame", "es_frame", "reference_ed_frame", "reference_es_frame")


def sections(findings: Findings) -> list[Section]:
    examinations = pd.read_parquet(findings.tables / f"{EXAMINATIONS}.parquet")
    test = examinations[examinations["split"] == TEST]
    table = read_table(findings.tables / f"{SERIES}.csv")
    series = pd.DataFrame(
        {name: table.text(name) for name in ("patient_id", "exam_id", "variant")}
        | {name: table.numbers(name) for name in _TIMINGS}
    )
    videos = series[series["exam_id"].isin(test["exam_id"]) & (series["frames"] >= 3)]
    return [function_section(test), consistency_section(videos, findings.study.evaluate)]


def function_section(examinations: pd.DataFrame) -> Section:
    title, referenced = "Cardiac function", examinations.dropna(subset="reference_ef_percent")
    alike = referenced["method"] == referenced["reference_method"]
    labelled = referenced[alike]
    rows: list[list[str]] = []
    drawn: dict[str, tuple[pd.Series, pd.Series, Agreement]] = {}
    for measure, name in MEASURES.items():
        for variant, own in labelled.dropna(subset=[measure, f"reference_{measure}"]).groupby(
            "variant", sort=False
        ):
            if own["patient_id"].nunique() >= _FEWEST_PATIENTS:
                found = agreement(
                    own[measure].to_numpy(),
                    own[f"reference_{measure}"].to_numpy(),
                    patient_codes(own["patient_id"]),
                )
                figures = (
                    text.estimate(each, 1, signed=True, marked=False)
                    for each in (found.bias, found.lower_limit, found.upper_limit)
                )
                rows += [[name]] * ([name] not in rows)
                rows.append(
                    [
                        variant,
                        text.count(len(own)),
                        *figures,
                        text.number(found.mean_absolute_error, 1),
                        text.number(found.correlation, 2),
                    ]
                )
                drawn |= {name: (own[measure], own[f"reference_{measure}"], found)} if variant == MAIN else {}
    failures = [
        Paragraph(
            f"Left out for {variant}: {text.count(count, 'examination')} that it measured in other views "
            "than the reference, or not at all. If that is for an empty mask, its figures are flattered."
        )
        for variant, count in referenced[~alike].groupby("variant").size().items()
    ]
    if not rows:
        reason = (
            "Fewer than three test patients have ED and ES frames labelled and segmented in an apical view."
        )
        return Section(title, [Paragraph(reason), *failures])

    def draw(figure: Figure) -> None:
        for axes, (measured, reference, found) in zip(
            panels(figure, list(drawn)), drawn.values(), strict=True
        ):
            axes.plot(
                (measured + reference) / 2,
                measured - reference,
                "o",
                color=PALETTE[0],
                alpha=0.6,
                markersize=3,
                markeredgewidth=0,
            )
            for line, style in ((found.bias, "-"), (found.lower_limit, "--"), (found.upper_limit, "--")):
                axes.axhline(line.value, color=PALETTE[1], linewidth=1, linestyle=style)
            axes.axhline(0, color=MUTED, linewidth=0.5)
            axes.set_xlabel("Mean of the two")
        figure.axes[0].set_ylabel("Model minus reference")

    note = (
        "Both sides are by Simpson’s method of discs: the reference from the labelled ED and ES masks, and "
        "the model from its own masks and, in a video, its own choice of frames. Intervals are t intervals "
        "by patient."
    )
    header = ["", "n", "Bias", "Lower limit", "Upper limit", "Mean absolute error", "r"]
    caption = "Bland–Altman plots for main on the test split, with the bias and the 95% limits of agreement."
    plots: list[Block] = [Chart(draw, caption, 2.8)] if drawn else []
    return Section(title, [*plots, Table(header, rows, "Agreement on the test split.", note), *failures])


def consistency_section(videos: pd.DataFrame, settings: Evaluation) -> Section:
    title = "Temporal consistency"
    if videos.empty:
        return Section(title, [Paragraph("Not measured: no test recording has three frames or more.")])
    rows = []
    for variant, own in videos.groupby("variant", sort=False):
        if blank := int(own["jitter"].isna().sum()):
            rows.append(
                [
                    variant,
                    text.count(len(own)),
                    f"No figures: every mask is empty in {text.count(blank, 'video')}",
                ]
            )
            continue
        means = Means(patient_codes(own["patient_id"]), {"jitter": 100 * own["jitter"].to_numpy()})
        (resampled,) = Bootstrap(means.patients, settings.bootstrap, settings.seed).resampled([means])
        jitter: Estimate = means.estimate("jitter", resampled["jitter"])[0].mapped(
            lambda value: np.maximum(value, 0)
        )
        errors = ((own[name] - own[f"reference_{name}"]).abs().median() for name in ("ed_frame", "es_frame"))
        rows.append(
            [
                variant,
                text.count(len(own)),
                text.estimate(jitter, 2, marked=False),
                *(text.number(error, 1) for error in errors),
            ]
        )
    note = (
        "Jitter is how far a frame’s area lies from the mean of its two neighbours’, over the mean area. A "
        "real heart has some, and more at a low frame rate, so compare variants on the same videos. ED and "
        "ES errors are medians in frames, and are large where the model measured another beat than the "
        "labelled one."
    )
    header = ["", "Videos", "Jitter, %", "ED error", "ES error"]
    return Section(title, [Table(header, rows, "Every frame of the test videos, labelled or not.", note)])
