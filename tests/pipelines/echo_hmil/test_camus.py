import shutil

import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import name_columns, preset_params
from chordae_pipelines.echo_hmil import camus, pipeline


def test_the_reduced_copy_gives_four_frames_a_patient_but_for_one_that_two_share(real_data):
    rows = camus.read(real_data / "camus-224").table.frame
    patients = rows.groupby("patient_id").first()
    fractions = pd.read_csv(real_data / "camus-224" / "ef_from_masks.csv", index_col="patient_id")["ef"]
    expected = pd.cut(fractions, [0, 40, 50, 100], right=False, labels=["reduced", "mild", "normal"])
    assert len(rows) == 4 * 459 - 2
    assert patients["function"].to_dict() == expected.to_dict()
    assert patients["ef"].astype(float).to_dict() == fractions.to_dict()
    assert patients["split"].value_counts().to_dict() == {"training": 359, "validation": 50, "testing": 50}


def test_the_released_layout_gives_sequences_and_needs_a_fraction(real_data, tmp_path):
    patient = tmp_path / "database_nifti" / "patient0001"
    patient.mkdir(parents=True)
    for file in (real_data / "camus-native" / "database_nifti" / "patient0001").glob("*.nii.gz"):
        (patient / file.name).symlink_to(file)
    with pytest.raises(InputError, match=r"patient0001: neither Info_4CH\.cfg"):
        camus.read(tmp_path)
    shutil.copyfile(real_data / "camus-native" / "Info_2CH.example.cfg", patient / "Info_4CH.cfg")
    rows = camus.read(tmp_path).table.frame
    assert rows["path"].str.endswith("half_sequence.nii.gz").tolist() == [True, True]
    assert set(rows["function"]) == {"mild"}  # 49.4%


def test_the_fraction_as_a_number_keeps_the_usual_model_and_no_class_that_gives_it_away(real_data, tmp_path):
    patient = tmp_path / "database_nifti" / "patient0001"
    patient.parent.mkdir()
    patient.symlink_to(real_data / "camus-224" / "database_nifti" / patient.name)
    shutil.copyfile(real_data / "camus-224" / camus.FRACTIONS, tmp_path / camus.FRACTIONS)
    table, params = camus.read_phases(tmp_path).table, preset_params(pipeline, "small", "camus")
    assert table.frame["view"].tolist() == ["2CH ED", "2CH ES", "4CH ED", "4CH ES"]
    name_columns(params, table, ["ef:number"])
    study = parse_study("echo", params)
    assert (study.data.dataset, study.data.covariates, study.data.classes) == ("camus", (), {})
    assert study.decision.cut_offs == ("ef<50",)
    assert params["model"].items() <= preset_params(pipeline, "small", "manifest")["model"].items()
