from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from chordae.report.blocks import Chart, Table
from chordae.report.style import svg
from chordae.study.params import EvaluateParams
from chordae.study.report_inputs import ReportInputs
from chordae_pipelines.echo_seg.measurement.measuring import measure
from chordae_pipelines.echo_seg.measurement.tables import tables_of
from chordae_pipelines.echo_seg.report import consistency_section, function_section
from chordae_pipelines.echo_seg.series import Series

FINDINGS = ReportInputs(
    SimpleNamespace(evaluate=EvaluateParams(bootstrap=100), split=SimpleNamespace(cross_validates=False)),
    None,
    None,
    None,
    None,
    {},
)


def examinations(**last):
    """Ten that are within 2 points of the reference, of which the last is changed."""
    reference = np.linspace(40, 67, 10)
    rows = pd.DataFrame({"patient_id": list("abcdefghij"), "variant": "main", "empty_frames": 0})
    rows = rows.assign(method="biplane", ef_percent=reference + [2, -2] * 5, implausible_ef=0)
    rows = rows.assign(reference_method="biplane", reference_ef_percent=reference)
    rows.loc[9, list(last)] = list(last.values())
    return rows.assign(edv_ml=np.nan, esv_ml=np.nan, reference_edv_ml=np.nan, reference_esv_ml=np.nan)


def agreement(rows):
    return function_section(rows, FINDINGS.evaluate)


def by_name(section):
    (table,) = (block for block in section.blocks if isinstance(block, Table))
    return {row[0]: dict(zip(table.header, row, strict=False)) for row in table.rows}


def test_ten_patients_get_a_bland_altman_plot():
    (chart,) = (block for block in agreement(examinations(empty_frames=0)).blocks if isinstance(block, Chart))
    assert "Bland–Altman" in svg(chart, False)


def test_an_implausible_fraction_is_marked_and_counts():
    row = by_name(agreement(examinations(ef_percent=-33, implausible_ef=1)))["main"]
    assert (row["n"], row["Implausible"], row["Mean absolute error"]) == ("10", "1", "11.8")


@pytest.mark.parametrize(
    "failure",
    [
        {"method": "none", "ef_percent": np.nan, "empty_frames": 4},
        {"method": "single plane, 4CH", "empty_frames": 2},
        {"ef_percent": np.nan},
    ],
    ids=["no view", "one view", "no volume"],
)
def test_a_fraction_that_could_not_be_computed_leaves_no_plain_agreement(failure):
    rows = by_name(agreement(examinations(**failure)))
    assert (rows["main"]["n"], rows["main"].get("Mean absolute error")) == ("10", None)
    assert (rows["main, where measured"]["n"], rows["main, where measured"]["Mean absolute error"]) == (
        "9",
        "2.0",
    )


def test_an_atrium_that_was_not_found_leaves_no_plain_agreement_of_its_volume():
    volumes = {"esv_ml": 50.0, "reference_atrial_volume_ml": np.arange(40.0, 50)}
    rows = by_name(
        agreement(examinations(empty_frames=0).assign(**volumes, atrial_volume_ml=[*range(43, 52), np.nan]))
    )
    assert rows["main"].get("Mean absolute error") is None
    assert rows["main, where measured"]["Mean absolute error"] == "3.0"


def test_a_view_that_has_no_label_is_no_failure():
    assert by_name(agreement(examinations(reference_method="single plane, 2CH")))["main"]["n"] == "9"


def test_a_video_with_no_beat_counts_as_the_worst_timing():
    videos = pd.DataFrame(
        {"patient_id": list("abc"), "variant": "main", "frames": 30, "jitter": [0.1, 0.2, 0.3]}
    )
    videos = videos.assign(
        ed_frame=[1, 5, np.nan], es_frame=[11, 15, np.nan], reference_ed_frame=0, reference_es_frame=10
    )
    assert by_name(consistency_section(videos, FINDINGS.mean))["main"]["ED error"] == "5.0"


@pytest.mark.parametrize(("systolic_radius", "marked"), [(30, 0), (40, 1), (8, 1), (0, 0)])
def test_the_table_of_examinations_marks_an_implausible_fraction(systolic_radius, marked):
    """The cavity keeps its length, so the fractions are 44%, 0%, 96% and none."""
    down, across = np.mgrid[-100:20, -50:50]
    masks = [(np.hypot(down * radius / 90, across) < radius) & (down < 0) for radius in (40, systolic_radius)]
    stills = pd.DataFrame({"phase": ["ED", "ES"], "exam_id": "e", "view": "4CH", "path": "", "sha256": "0"})
    stills = stills.assign(frames=1, height=120, width=100, row_mm=None, pixel_aspect=1.0, annotation=None)
    reading = measure(Series(list(stills.itertuples()), {}), masks)
    assert tables_of([("p", [reading])])[1]["examinations"]["implausible_ef"].tolist() == [marked]
