"""Age, sex and the measurements are inputs of most studies, and must be none where they are predicted."""

import numpy as np
import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.data import Data
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.datasets import ptbxl
from chordae_pipelines.ecg_shd.for_labels import suit_labels
from chordae_pipelines.ecg_shd.params import EcgParams


def mimic(label):
    params = preset_params(pipeline, "small", "mimic-iv")
    params["data"].update(labels=[label], tasks={label: "number"})
    params["data"]["covariates"].remove(label)
    return params


@pytest.mark.parametrize(
    ("label", "rules"),
    [("age", ("minors", "no_measurements")), ("qrs_duration", ("minors", "unknown_age_or_sex"))],
)
def test_a_label_is_refused_as_an_input_and_init_takes_it_out(label, rules):
    params = mimic(label)
    with pytest.raises(InputError, match=f"would give away a label: remove {label}"):
        parse_study("ecg", params)
    assert f"Left out of model.tabular, as it would give away a label: {label}." in list(suit_labels(params))
    study = parse_study("ecg", params)
    model = study.recipe({}).model
    assert label not in model.covariates(study.data)
    assert model.exclude == rules
    assert ("age_group" in (*study.data.covariates, *study.evaluate.by)) == (label != "age")


@pytest.mark.parametrize("label", ["age", "Age (years)", "age_at_ecg"])
def test_a_known_minor_is_excluded_and_an_ecg_of_unknown_age_is_scored(label):
    model = EcgParams(exclude=("minors",))
    (excluded,) = model.exclusions(pd.DataFrame({label: [12, 40, np.nan]})).values()
    assert excluded.tolist() == [True, False, False]
    assert model.covariates(Data(labels=(label,), tasks={label: "number"})) == ()
    assert EcgParams(tabular=("sex", "age")).reading([label])["tabular"] == ["age"]


def test_ptbxl_says_how_many_ages_it_hides_and_a_missing_one_is_unknown(tmp_path):
    fixed = {
        "sex": 0,
        "scp_codes": "{'NORM': 100.0}",
        "strat_fold": 1,
        "filename_lr": "a",
        "filename_hr": "a",
    }
    rows = pd.DataFrame({"ecg_id": [1, 2, 3], "patient_id": [1, 2, 3], "age": [300, None, 41]} | fixed)
    rows.to_csv(tmp_path / "ptbxl_database.csv", index=False)
    found = ptbxl.read(tmp_path)
    np.testing.assert_array_equal(found.table.numbers("age"), [90, np.nan, 41])
    assert found.notes == ["PTB-XL hides ages over 89, so the age is taken as 90 for 1 ECG."]
