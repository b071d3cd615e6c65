"""Age beside atrial fibrillation, learnt on Chapman and scored on PTB-XL with no label at hand."""

import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

from chordae.cohort.cohort import Cohort
from chordae.model.cohort_scoring import score_cohort
from chordae.model.saved import load_model
from chordae.tasks.manifest import examine_manifest
from chordae_pipelines.ecg_shd.datasets import physionet_challenge, ptbxl
from support.models import small_study, train_whole_model


@pytest.mark.slow
@pytest.mark.long
def test_age_beats_the_mean_of_another_site_and_does_not_drown_the_finding(real_ecgs, tmp_path):
    data = {"labels": ["age", "atrial_fibrillation"], "tasks": {"age": "number"}, "covariates": []}
    sections = {"data": data, "train": {"epochs": 15, "fold_models": 1}, "evaluate": {"by": []}}
    study = small_study("ecg-shd", "physionet-challenge", **sections)
    train_whole_model(tmp_path, study, physionet_challenge.read(real_ecgs / "chapman"), real_ecgs / "chapman")

    site = real_ecgs / "ptbxl"
    cohort = Cohort.of(examine_manifest(ptbxl.read(site).table, site, study.data, ()))
    truth = cohort.examinations.set_index("exam_id")[data["labels"]].dropna()
    cohort.examinations[data["labels"]] = float("nan")
    rows = score_cohort(load_model(tmp_path), cohort, site, "PTB-XL").raw.join(truth, "exam_id", "inner")
    assert len(rows) > 490
    of_the_mean = (rows["age"] - rows["age"].mean()).abs().mean()
    assert mean_absolute_error(rows["age"], rows["estimate_age"]) < 0.95 * of_the_mean
    assert roc_auc_score(rows["atrial_fibrillation"], rows["p_atrial_fibrillation"]) > 0.8
