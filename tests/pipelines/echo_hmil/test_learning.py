"""The demo's model on a smaller synthetic cohort, in this process: from files to a whole model and back."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydicom import uid
from sklearn.metrics import f1_score, roc_auc_score

from chordae.cohort.cohort import Cohort
from chordae.cohort.files import examine_files
from chordae.cohort.manifest import Manifest, read_manifest
from chordae.features.clips import CLIPS, store_clips
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.model.representation import StoredArrays
from chordae.model.saved import save_model
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.manifest import typed_rows
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil import pipeline
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from chordae_pipelines.echo_hmil.explanations import grad_cam
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.phantom import HEIGHT, WIDTH
from chordae_pipelines.echo_hmil.synthetic import synthesise
from chordae_store import Store
from support.forked import chordae

pytestmark = pytest.mark.slow
STUDY = parse_study("echo", preset_params(pipeline, "small", "synthetic"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    synthesise(folder := tmp_path_factory.mktemp("echo"), patients=130, seed=1)
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    """The ensemble, and the examinations of the fold that it never saw."""
    rows = typed_rows(read_manifest(folder), STUDY.data, [])
    cohort = Cohort.of(Manifest("manifest", rows, examine_files(rows["path"], folder)))
    table = cohort.examinations.assign(fold=cohort.examinations.groupby("diagnosis").cumcount() % 4)
    cohort, store = Cohort(table, cohort.recordings), Store(folder / "store")
    arrays = StoredArrays(store, store_clips(cohort.sources(folder), STUDY.prepare, store).keys[CLIPS])
    problem = TrainingPlan.of(EchoMethod, STUDY.recipe({}), Examinations(cohort, arrays, STUDY.data))
    *_, last = train_in_process(problem)
    ensemble = Ensemble.of(pipeline, STUDY.recipe({}), problem.method.layout, [0], last.weights)
    problem.conclude(ensemble.network)
    return ensemble, Examinations(cohort.where(table["fold"] == 0), arrays, STUDY.data)


@pytest.fixture(scope="module")
def defects(folder):
    return pd.read_csv(folder / "manifest.csv", index_col="path")[["defect_row", "defect_column"]].dropna()


def test_it_triages_and_tells_the_subtypes_apart(trained):
    scores, _ = trained[0].predict(trained[1])
    called = scores.filter(like="p_diagnosis_").idxmax(axis=1).str.removeprefix("p_diagnosis_")
    assert roc_auc_score(scores["y_abnormal"], scores["p_abnormal"]) >= 0.95
    assert f1_score(scores["y_diagnosis"], called, average="macro") >= 0.8


def test_attention_favours_the_clips_that_show_the_defect(trained, defects):
    clips = trained[0].predict(trained[1])[1]["attention"]
    clips = clips.assign(shows=clips["path"].isin(defects.index))
    clips = clips[clips.groupby("exam_id")["shows"].transform("any")]
    given = (clips["attention"] * clips["shows"]).groupby(clips["exam_id"]).sum().mean()
    chance = clips.groupby("exam_id")["shows"].mean().mean()
    print(f"Attention on clips with the defect: {given:.2f}, against {chance:.2f} by chance")
    assert given > chance + 0.2


def test_grad_cam_of_both_heads_peaks_near_the_defect(trained, defects):
    (ensemble, held_out), size = trained, STUDY.prepare.size
    bags, hits, chance = ensemble.method.inputs(held_out), [], []
    for case in np.flatnonzero(bags.diagnoses):
        rows = bags.rows(case)
        for slot, path in enumerate(held_out.cohort.recordings["path"][rows]):
            if path in defects.index:
                spot = (defects.loc[path].to_numpy() + ((WIDTH - HEIGHT) / 2, 0) + 0.5) * size / WIDTH - 0.5
                near = np.hypot(*(np.mgrid[:size, :size] - spot[:, None, None])) < size / 5
                maps = grad_cam(ensemble.network.members[0], bags, case, [slot], bags.diagnoses[case] - 1)
                hits.append(near.ravel()[maps[:, 0].amax(dim=1).flatten(1).argmax(dim=1)])
                chance.append(
                    near[bags.clips(rows[[slot]])[0, 0].numpy().any(axis=-1)].mean()
                )  # within the sector
    print(
        f"Peaks near the defect: {np.mean(hits, axis=0).round(2)} of {len(hits)}; chance "
        f"{np.mean(chance):.2f}"
    )
    assert (np.mean(hits, axis=0) > np.mean(chance) + 0.15).all()


def test_predict_explains_raw_files_and_refers_what_is_no_heart(trained, folder, tmp_path):
    ensemble, held_out = trained
    scores, _ = ensemble.predict(held_out)
    point = fit_operating_point(scores["y_abnormal"], scores["p_abnormal"], 0.95)
    save_model(tmp_path / "model", STUDY, ensemble, {"abnormal": point}, held_out.cohort.examinations, scores)
    noise = np.random.default_rng(0).integers(256, size=(4, HEIGHT, WIDTH, 1), dtype=np.uint8)
    write_dicom(folder / "noise", noise.repeat(3, axis=-1), uid.RLELossless)
    known = held_out.cohort.recordings.query("exam_id in @scores.exam_id[:3]")
    listed = {"patient_id": [*known["exam_id"], "../noise"], "path": [*known["path"], "noise"]}
    pd.DataFrame(listed).to_csv(folder / "new.csv", index=False)

    said = chordae(tmp_path, "predict", "model", folder / "new.csv", "--out", "out.csv", "--explain")
    out = pd.read_csv(tmp_path / "out.csv", index_col="exam_id")
    assert out.loc[scores["exam_id"][:3], "raw_abnormal"].tolist() == pytest.approx(
        scores["p_abnormal"][:3], abs=1e-5
    )
    assert out.loc["../noise", ["unfamiliar", "refer"]].tolist() == [1, 1]
    assert "Unlike the training data" in said
    assert len(pd.read_csv(tmp_path / "out-explained" / "attention.csv")) == len(known) + 1
    assert [Image.open(file).width for file in (tmp_path / "out-explained").glob("*.png")] == [3 * 224] * 4
