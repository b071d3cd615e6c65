import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from chordae.cohort.files import examine_files
from chordae.cohort.label_leakage import find_leakage
from chordae.cohort.manifest import Manifest, read_manifest
from chordae.cohort.validation import enforce
from chordae.core.errors import InputError
from chordae.study.manifest_check import check_manifest
from chordae.study.workspace.presets import preset_params
from chordae.tables.reading import table_of
from chordae.tasks.data import Data
from chordae.tasks.expectations import manifest_suite
from chordae.tasks.kind_inference import Choice, declare_labels
from chordae.tasks.manifest import typed_labels, typed_rows
from chordae_pipelines.lung_mil import covid_blues, pipeline

DATA = Data(labels=["tb"], covariates=["age"], ranges={"age": (0, 120)}, missing_codes=[-99])


@pytest.fixture
def table(tmp_path):
    for index in range(8):
        Image.new("L", (8, 8), index).save(tmp_path / f"scan{index}.png")
    (tmp_path / "copy.png").write_bytes((tmp_path / "scan0.png").read_bytes())
    columns = {
        "patient_id": ["Ann", "Ben", "Cai", "Dee"],
        "tb": ["0", "1"] * 2,
        "age": ["30", "-99", "50", "60"],
    }
    rows = pd.DataFrame(columns | {"split": ["train", "train", "test", "test"]}).loc[np.arange(8) // 2]
    return rows.assign(path=[f"scan{index}.png" for index in range(8)]).set_axis(range(2, 10))


def checked(table, folder):
    table.to_csv(folder / "manifest.csv", index=False)
    rows = typed_rows(read_manifest(folder), DATA, DATA.covariates)
    manifest = Manifest("manifest.csv", rows, examine_files(rows["path"], folder))
    enforce(manifest_suite(manifest, DATA), folder / "docs")
    return rows


def test_a_good_manifest_passes_as_people_write_it(table, tmp_path):
    clean = checked(table, tmp_path)
    table["tb"] = table["tb"].map({"0": "No", "1": "YES"})
    pd.testing.assert_frame_equal(checked(table.rename(columns=str.upper), tmp_path), clean)
    assert clean["age"].isna().sum() == 2


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("tb", None, "row 5 (scan3.png): 'tb' is empty"),
        ("tb", "maybe", "row 5 ('maybe'): not a binary value"),
        ("tb", "0", "row 4 (Ben, 1), row 5 (Ben, 0): one examination has different values of 'tb'"),
        ("patient_id", None, "row 5 (scan3.png): 'patient_id' is empty"),
        ("patient_id", "BEN", "row 4 (Ben), row 5 (BEN): these identifiers differ only in letter case"),
        ("path", "gone.png", "row 5 (gone.png): the file does not exist"),
        ("path", "scan2.png", "row 4 (scan2.png), row 5 (scan2.png): the same file is listed twice"),
        ("path", "copy.png", "row 2 (Ann, scan0.png), row 5 (Ben, copy.png): an identical recording"),
        ("split", "test", "row 4 (Ben, development), row 5 (Ben, test): a patient is in two splits"),
        ("split", "holdout", "row 5 ('holdout'): not train, validation, test or gate"),
        ("age", "300", "row 5 (300): 'age' is outside 0 to 120"),
        ("age", "forty", "row 5 ('forty'): not a number"),
    ],
)
def test_a_fault_is_named_by_row_and_stays_out_of_data_docs(table, tmp_path, column, value, message):
    table.loc[5, column] = value
    with pytest.raises(InputError, match=r"manifest\.csv.*" + re.escape(message)):
        checked(table, tmp_path)
    for page in (tmp_path / "docs").rglob("*.*"):
        assert not re.search(r"\b(Ann|Ben|BEN)\b|\w\.png|(src|href)=\"http[^\"]*\.(js|css)", page.read_text())


def test_validate_alone_finds_the_label_and_checks_stated_splits(table, tmp_path):
    table.to_csv(tmp_path / "manifest.csv", index=False)
    assert "tb: 2 negative, 2 positive." in check_manifest(tmp_path, [], [], None, DATA)
    table.assign(tb=["0", "0", "1", "1", "0", "0", "0", "0"]).to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(
        InputError, match="the test split lacks a class of 'tb': it has 2 negative, 0 positive"
    ):
        check_manifest(tmp_path, [], [], None, DATA)


def test_giveaways_by_value_by_code_and_by_absence():
    rng = np.random.default_rng(0)
    label = pd.Series(np.arange(80) % 2)
    assert "value alone" in find_leakage(label * -10 + rng.random(80), label)
    assert "value alone" in find_leakage(label.map({0: "home", 1: "TB ward"}), label)
    assert "value alone" in find_leakage(pd.Series(np.arange(80) % 4), label)
    assert "recorded for 20 of 40 positive and 0 of 40" in find_leakage(
        label.where(label.index % 4 == 1), label
    )
    zero_if_not_done = (20 + 10 * rng.random(80)) * label * (label.index < 60)
    assert "away from its commonest value for 30 of 40 positive" in find_leakage(zero_if_not_done, label)


def test_strong_honest_covariates_are_no_giveaways():
    rng = np.random.default_rng(0)
    for patients in (20, 60, 2000) * 15:
        label = pd.Series(np.arange(patients) % 2)
        assert (
            find_leakage((1.5 * label + rng.normal(size=patients)).mask(rng.random(patients) < 0.2), label)
            is None
        )


def test_covid_blues_is_given_away_by_its_cycle_threshold_and_by_no_preset_covariate(real_data):
    covariates = preset_params(pipeline, "small", "covid-blues")["data"]["covariates"]
    data = Data(labels=["cov_test"], covariates=[*covariates, "PCR_CT"], missing_codes=[-99, -96])
    rows = typed_rows(covid_blues.read(real_data / "covid-blues"), data, data.covariates)
    patients = rows.drop_duplicates("patient_id")
    assert [name for name in data.covariates if find_leakage(patients[name], patients["cov_test"])] == [
        "PCR_CT"
    ]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("yes no pending", []),
        ("TRUE FALSE ?", []),
        ("1.0 0.0 1 0 pending", []),
        ("yes Y 1", []),
        ("Normal VSD vsd NA", ["Normal", "VSD"]),
        ("negative VSD ASD #N/A", ["negative", "ASD", "VSD"]),
    ],
)
def test_neither_a_stray_word_nor_a_missing_marker_becomes_a_class(cells, classes):
    table = table_of(pd.DataFrame({"label": cells.split()}), "labels")
    section = {"labels": ["label"]}
    declare_labels(section, table, [Choice("label")])
    assert Data(**section).targets[0].classes == tuple(classes)
    if classes:
        assert typed_labels(table, Data(**section))["label"].isna().tolist() == [False] * 3 + [True]
        section["classes"]["label"].append(cells.split()[-1])
        assert typed_labels(table, Data(**section))["label"].notna().all(), "unless declared"


def test_validate_checks_the_age_that_a_study_would_adopt(table, tmp_path):
    table.assign(age=["30"] * 6 + [">89"] * 2).to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(InputError, match=r"row 8 \('>89'\).*not a number"):
        check_manifest(tmp_path, ["tb"], [], None)
