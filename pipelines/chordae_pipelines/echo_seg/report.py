"""This pipeline's own part of the report: cardiac function, and steadiness from frame to frame."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from chordae.cohort.manifest import TEST
from chordae.evaluation.estimate import Estimate
from chordae.report import formatting as text
from chordae.report.blocks import Paragraph, Section, Table
from chordae.study.report_inputs import ReportInputs
from chordae.tables.reading import read_table
from chordae.tasks.scores import EXAMINATIONS
from chordae_pipelines.echo_seg.measurement.tables import SERIES
from chordae_pipelines.echo_seg.report_agreement import function_section

_TIMINGS = ("frames", "jitter", "ed_frame", "es_frame", "reference_ed_frame", "reference_es_frame")


def sections(findings: ReportInputs) -> list[Section]:
    examinations = pd.read_parquet(findings.tables / f"{EXAMINATIONS}.parquet")
    test = examinations[examinations["split"] == TEST]
    table = read_table(findings.tables / f"{SERIES}.csv")
    series = pd.DataFrame(
        {name: table.text(name) for name in ("patient_id", "exam_id", "variant")}
        | {name: table.numbers(name) for name in _TIMINGS}
    )
    videos = series[series["exam_id"].isin(test["exam_id"]) & (series["frames"] >= 3)]
    return [function_section(test, findings.evaluate), consistency_section(videos, findings.mean)]


def consistency_section(videos: pd.DataFrame, mean: Callable[[pd.Series, pd.Series], Estimate]) -> Section:
    title = "Temporal consistency"
    if videos["patient_id"].nunique() < 2:
        reason = "Not measured: fewer than two test patients have a recording of three frames or more."
        return Section(title, [Paragraph(reason)])
    rows = []
    for variant, cases in videos.groupby("variant", sort=False):
        if blank := int(cases["jitter"].isna().sum()):
            rows.append(
                [
                    variant,
                    text.count(len(cases)),
                    f"No figures: every mask is empty in {text.count(blank, 'video')}",
                ]
            )
            continue
        jitter = mean(100 * cases["jitter"], cases["patient_id"]).mapped(lambda value: np.maximum(value, 0))
        errors = (_timing_errors(cases, name).median() for name in ("ed_frame", "es_frame"))
        rows.append(
            [
                variant,
                text.count(len(cases)),
                text.estimate(jitter, 2, marked=False),
                *(text.number(error, 1) for error in errors),
            ]
        )
    note = (
        "Jitter is how far a frame’s area lies from the mean of its two neighbours’, over the mean area. A "
        "real heart has some, and more at a low frame rate, so compare variants on the same videos. ED and "
        "ES errors are medians in frames, and are large where the model measured another beat than the "
        "labelled one. A video in which it found no beat counts as wrong by its whole length."
    )
    header = ["", "Videos", "Jitter, %", "ED error", "ES error"]
    return Section(title, [Table(header, rows, "Every frame of the test videos, labelled or not.", note)])


def _timing_errors(videos: pd.DataFrame, name: str) -> pd.Series:
    labelled = videos.dropna(subset=f"reference_{name}")
    return (labelled[name] - labelled[f"reference_{name}"]).abs().fillna(labelled["frames"])
