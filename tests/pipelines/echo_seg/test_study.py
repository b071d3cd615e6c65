import re
import sys
from contextlib import chdir

import nibabel
import numpy as np
import pandas as pd
import pytest

from chordae.cli.commands import predict, transport
from chordae.cohort.cohort import Cohort
from chordae.evaluation.overlap import dice
from chordae.recordings.reading import probe
from chordae.recordings.writing import write_video
from chordae.study.workspace.presets import SYNTHETIC, dataset_changes
from chordae_pipelines.echo_seg import pipeline
from chordae_pipelines.echo_seg.synthetic.cohort import draw_heart, synthesise, systole
from chordae_pipelines.echo_seg.synthetic.phantom import SPACING, draw_view
from support.commands import call, set_params
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]

USE_THE_ENCODER = """
import sys, mlflow, pandas as pd
from pathlib import Path
from chordae.cohort.ledger import Ledger
from chordae.tracking.start_lookup import find_encoder_lineage, find_start

ledger, start = Ledger.load(Path("results/echo-seg/ledger.json")), find_start("echo-seg-encoder/1")
assert find_encoder_lineage(sys.argv[1]).everyone.among(ledger) == ledger.folds.keys()
assert start.lineage.of_fold(0).among(ledger) == {name for name, fold in ledger.folds.items() if fold}
print("made with", start.made_with)
video = pd.DataFrame({"path": ["data/echo-seg/videos/phantom0001_2CH.avi"]})
mlflow.set_tracking_uri("sqlite:///.chordae/mlflow/mlflow.db")
print("features", mlflow.pyfunc.load_model("models:/echo-seg-encoder/1").predict(video).shape)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("segmentation")
    synthesise(root / "phantoms", patients=40)
    chordae(root, "init", "study", "--pipeline", "echo-seg", "--data", "phantoms", "--split=held-out")
    synthetic = {name: dict(part) for name, part in dataset_changes(pipeline, SYNTHETIC).items()}
    set_params(
        root / "study",
        prepare={"size": 64},
        pretrain={"epochs": 2},
        split={"folds": 8},
        model=synthetic["model"] | {"frames": 2, "widths": [16, 32, 32, 32]},
        train=synthetic["train"] | {"warmup_epochs": 2},
        variants={"u-net": {"model": {"network": "u-net", "unet_widths": [8, 8]}, "train": {"epochs": 3}}},
        evaluate={"bootstrap": 200, "contrasts": [["main", "u-net"]]},
    )
    (root / "output.txt").write_text(chordae(root / "study", "run"))
    return root / "study"


def predicted(study, folder, frames):
    """A new heart in two views, and what the model makes of it."""
    folder.mkdir()
    rng, truth = np.random.default_rng(7), {}
    heart = draw_heart(rng, "good")
    for view in ("2CH", "4CH"):
        video, truth[view] = draw_view(rng, heart, view, systole(frames, 3))
        write_video(folder / f"{view}.avi", video, quantiser=2)
    spacing = dict(zip(("row_spacing_mm", "column_spacing_mm"), SPACING, strict=True))
    pd.DataFrame(
        {"patient_id": "007", "path": ["2CH.avi", "4CH.avi"], "view": list(truth), **spacing}
    ).to_csv(folder / "manifest.csv", index=False)
    predict(str(study / "results" / "echo-seg" / "model"), folder, folder / "out", log=False)
    return heart, truth


def test_the_report_has_the_figures_of_the_table_and_no_patient(study):
    results = study / "results" / "echo-seg"
    frames = pd.read_csv(results / "predictions" / "predictions.csv").query(
        "variant == 'main' and split == 'test'"
    )
    metrics = pd.read_csv(results / "report" / "metrics.csv").query(
        "variant == 'main' and split == 'test' and level == 'all'"
    )
    figures, page = metrics.set_index("metric")["value"], (results / "report" / "report.html").read_text()
    assert len(frames) == 8 * 4
    assert figures[["dice", "hd95_mm", "assd_mm"]].tolist() == pytest.approx(
        frames[["dice", "hd95_mm", "assd_mm"]].mean().tolist()
    )
    assert figures["dice"] > 0.85
    assert f"Test Dice          {figures['dice']:.3f}" in (study.parent / "output.txt").read_text()
    assert all(
        words in page for words in ("Lower limit", "Jitter", "main is ahead of u-net", "Synthetic data")
    )
    assert "Bland–Altman" not in page  # a dot stands for five patients, and there are eight
    assert "phantom00" not in page
    assert "image/png" not in page
    gallery = pd.read_csv(results / "predictions" / "overlays" / "index.csv").set_index("file")["dice"]
    assert gallery[["worst-1.png", "best-1.png"]].tolist() == [frames["dice"].min(), frames["dice"].max()]
    assert (results / "predictions" / "overlays" / "worst-5.png").is_file()


def test_the_report_of_one_fold_model_counts_its_training_patients(study):
    results = study / "results" / "echo-seg"
    folds = Cohort.load(results / "prepare").examinations.groupby("fold")["patient_id"].nunique()
    words = " ".join(re.sub(r"<[^>]+>", " ", (results / "report" / "report.html").read_text()).split())
    for use, patients in {
        "scored out of fold": folds[0],
        "early stopping": folds[1],
        "training": folds[2:].sum(),
    }.items():
        assert f"Development: {use} {patients} " in words
    assert f"One model was fitted, on {patients} patients" in words
    assert f"training: {patients} patients" in words
    assert "implausible_ef" in pd.read_csv(results / "predictions" / "examinations.csv")


def test_a_video_gets_masks_an_overlay_and_its_function(study, tmp_path):
    heart, truth = predicted(study, tmp_path / "long", 70)
    out = tmp_path / "long" / "out"
    (found,) = pd.read_csv(out / "examinations.csv", dtype={"patient_id": str}).itertuples()
    assert (found.patient_id, found.method, found.beats) == ("007", "biplane", pytest.approx(6, abs=1))
    assert found.implausible_ef == 0
    assert (found.ed_frame % 10, found.es_frame % 10) == pytest.approx((3, 8), abs=1)
    assert found.edv_ml == pytest.approx(heart.end_diastolic_ml, rel=0.2)
    assert found.ef_percent == pytest.approx(100 * heart.ejection_fraction, abs=10)
    (folder,) = out.glob("4CH-*")
    masks = nibabel.load(folder / "masks.nii.gz")
    assert masks.header.get_zooms()[:2] == pytest.approx(SPACING[::-1])
    assert dice(masks.get_fdata().T > 0, truth["4CH"] == 1) > 0.85
    assert (
        pd.read_csv(out / "areas.csv").query("view == '4CH'")["area_px"].tolist()
        == masks.get_fdata().sum(axis=(0, 1)).tolist()
    )
    assert probe(folder / "overlay.mp4").frames == 70
    assert {path.name for path in folder.glob("*.png")} == {"ED.png", "ES.png", "area.png"}


def test_transport_gives_the_studys_scores_from_raw_files_and_leaves_out_development(study, tmp_path):
    results = study / "results" / "echo-seg"
    with chdir(study):
        transport(str(results / "model"), study.parent / "phantoms", tmp_path / "out", bootstrap=50)
    own = pd.read_csv(results / "predictions" / "predictions.csv").query(
        "variant == 'main' and split == 'test'"
    )
    again = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert again["dice"].tolist() == pytest.approx(
        own["dice"].tolist(), abs=2e-3
    )  # a pixel, as threads round
    assert len(pd.read_csv(tmp_path / "out" / "exclusions.csv")) == 2 * 32


def test_the_pretrained_encoder_serves_other_studies_and_says_whom_it_saw(study):
    (pinned,) = re.findall(r"registry:echo-seg-encoder/1#\w+", (study.parent / "output.txt").read_text())
    output = call(study, sys.executable, "-c", USE_THE_ENCODER, pinned)
    assert "made with echo-seg/1" in output
    assert "features (1, 112)" in output
    (description,) = (study / ".chordae" / "mlflow").rglob("encoder.json")
    recordings = Cohort.load(study / "results" / "echo-seg" / "prepare").recordings
    assert not any(
        name in description.read_text() for name in (*recordings["exam_id"], *recordings["sha256"])
    )
