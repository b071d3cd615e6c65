"""What a report says of several structures, and of which anatomy."""

import highdicom
import numpy as np
import pandas as pd
import pytest
from pydicom import dcmread

from chordae.cohort.manifest import read_manifest
from chordae.model.method import Examinations, Pictures
from chordae.model.optional.findings import ScoredCase
from chordae.operations.dicom.instances import Algorithm, NewSeries
from chordae.operations.dicom.report import report_of
from chordae.operations.dicom.segmentation import segmentation_of
from chordae.operations.dicom.sources import read_source
from chordae.tasks.data import Data
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_seg.measurement.exports import measure_and_export
from chordae_pipelines.echo_seg.measurement.findings import findings_of, masks_of
from chordae_pipelines.echo_seg.measurement.tables import tables_of
from chordae_pipelines.echo_seg.params import Preparation
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.structures import Structures
from chordae_pipelines.echo_seg.synthetic.cohort import draw_heart
from chordae_pipelines.echo_seg.synthetic.phantom import SPACING, draw_view
from support.dicom_results import errors_in, groups_of, results_in, write_source
from support.phantoms import cohort_in

HEART = Masks(
    structures={"cavity": 1, "myocardium": 2, "atrium": 3}, unions={"epicardium": ["cavity", "myocardium"]}
)


def scored(folder, masks, dataset="manifest", *, stills=True):
    """One view, with the phantom's own masks as the prediction."""
    rng, data = np.random.default_rng(0), Data(labels=(), masks=masks, dataset=dataset)
    frames, labels = draw_view(
        rng, draw_heart(rng, "good"), "4CH", np.array([0, 1] if stills else [0.5, 0, 1, 0.5])
    )
    cines = {"ED": frames[:1], "ES": frames[1:]} if stills else {None: frames}
    for phase, cine in cines.items():
        write_source(folder / f"{phase}.dcm", np.stack([cine] * 3, axis=-1))
    rows = pd.DataFrame({"patient_id": "p", "view": "4CH", "phase": list(cines)})
    rows = rows.assign(
        path=[f"{phase}.dcm" for phase in cines], row_spacing_mm=SPACING[0], column_spacing_mm=SPACING[1]
    )
    rows.to_csv(folder / "manifest.csv", index=False)
    examination = Examinations(cohort_in(read_manifest(folder), folder, data), {}, data)
    ((series,),), labels = series_of(examination), labels * (labels <= len(masks.values))
    pictures = Pictures(folder, "", folder, Preparation(size=64))
    _, tables = tables_of([("p", [measure_and_export(series, labels, Structures(masks), pictures)])])
    return ScoredCase(examination, tables["examinations"].iloc[0], tables)


@pytest.mark.slow
@pytest.mark.parametrize("stills", [True, False])
def test_each_area_is_that_of_the_frame_which_it_cites(tmp_path, stills):
    case, sources, written, files = scored(tmp_path, HEART, stills=stills), {}, {}, {}
    series = NewSeries(Algorithm("heart", "1", "echo-seg", "ab" * 32, synthetic=True))
    for masks in masks_of(case, Structures(HEART), tmp_path):
        sources[masks.path] = read_source(tmp_path / masks.path)
        instance, written[masks.path] = segmentation_of(masks, sources[masks.path], series)
        instance.save_as(files.setdefault(instance.SOPInstanceUID, tmp_path / f"seg-{masks.path}"))
    report_of(list(findings_of(case, Structures(HEART))), [], sources, written, series).save_as(
        report := tmp_path / "report.dcm"
    )
    results, checked = results_in(report), 0
    assert results["cavity"]["Left Ventricular Ejection Fraction by US"] == case.row["ef_percent"]
    assert results["atrium"] == {"Left Atrial ES Volume": case.row["atrial_volume_ml"]}
    ends = [results[f"{name}, 4CH, end-systole"]["Area"] for name in ("cavity", "myocardium", "epicardium")]
    assert ends[0] + ends[1] == pytest.approx(ends[2])
    assert ends[0] < results["cavity, 4CH, end-diastole"]["Area"]
    for group in groups_of(report):
        for item in group[0].ContentSequence.find(highdicom.sr.CodedConcept("121214", "DCM", "")):
            cited = item.ReferencedSOPSequence[0]
            pixels = dcmread(files[cited.ReferencedSOPInstanceUID]).pixel_array[
                cited.ReferencedFrameNumber - 1
            ]
            assert group.get_measurements()[0].value == pytest.approx(pixels.sum() * np.prod(SPACING) / 100)
            checked += 1
    assert checked == 6
    assert errors_in(*files.values(), report) == []


@pytest.mark.parametrize(
    ("masks", "dataset", "anatomy"),
    [
        (Masks(), "manifest", [None]),
        (Masks(), "camus", ["LeftVentricle"]),
        (Masks(label=3, others=(1, 2)), "camus", [None]),
        (Masks(structures={"Cavity": 1, "clot": 2}), "manifest", ["LeftVentricle", None]),
        (Masks(structures={"rv": 1, "atrium": 2}), "manifest", [None, None]),
    ],
)
def test_anatomy_is_claimed_only_where_it_is_known(tmp_path, masks, dataset, anatomy):
    case = scored(tmp_path, masks, dataset)
    segments = next(masks_of(case, Structures(masks), tmp_path)).segments
    assert [each.anatomy and each.anatomy.keyword for each in segments] == anatomy
    assert ("Left" in str(list(findings_of(case, Structures(masks))))) == any(anatomy)
