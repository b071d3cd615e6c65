"""The ways out that a doubtful covariate's message shows work in each command that can print it."""

import shutil
from pathlib import Path

import dvc  # noqa: F401  its log keeps the stdout of its import, and a CliRunner closes its own
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from chordae.cli.app import app
from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.core.errors import InputError
from chordae.model.saved import load_model
from chordae.tables.covariates import covariate
from chordae.tables.reading import table_of
from chordae_pipelines.lung_mil.inputs import clinical_matrix, levels_of

SAMPLES = Path(__file__).with_name("samples")
RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
MODEL = RELEASED / "models" / "lung-mil"  # it reads age, sex, temperature and crp


def chordae(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    """One patient, whose CRP is -99, under a hospital's own names for age and sex."""
    monkeypatch.chdir(shutil.copytree(RELEASED / "recordings" / "lung-mil", tmp_path / "new"))
    rows = pd.read_csv("manifest.csv").rename(columns={"age": "Age (years)", "sex": "Gender"})
    rows.assign(crp=-99, region="NA", software="1.10").to_csv("coded.csv", index=False)
    pd.read_csv("manifest.csv").assign(crp=None).to_csv("empty.csv", index=False)
    return "coded.csv"


def test_evaluate_stops_at_a_code_and_takes_either_declaration(tmp_path):
    def metrics(name, *options):
        chordae(
            "evaluate",
            SAMPLES / "missing-code" / name,
            "--by=bmi",
            "--bootstrap=20",
            "--out",
            tmp_path,
            *options,
        )
        return pd.read_csv(tmp_path / "metrics.csv")

    with pytest.raises(InputError, match=r"'bmi', row 2 .*-99 stands apart.*--missing-code 'bmi=-99'"):
        metrics("predictions.csv")
    expected = metrics("expected.csv")
    assert "missing" in set(expected["level"])
    pd.testing.assert_frame_equal(metrics("predictions.csv", "--missing-code", "bmi=-99"), expected)
    assert "missing" not in set(metrics("predictions.csv", "--true-value", "-99")["level"])


def test_predict_gives_the_score_of_an_empty_cell_and_copies_levels_as_they_are(manifest):
    def scored(source, *options):
        chordae("predict", MODEL, source, "--out", "scores.csv", "--no-log", *options)
        return pd.read_csv("scores.csv", dtype=str, keep_default_na=False).iloc[0]

    declared = scored(manifest, "--missing-code", "crp=-99")
    assert declared["raw_finding"] == scored("empty.csv")["raw_finding"]
    assert (declared["region"], declared["software"]) == ("NA", "1.10")
    assert scored(manifest, "--true-value", "crp=-99")["raw_finding"] not in ("", declared["raw_finding"])


@pytest.mark.parametrize(
    "command",
    [
        ("validate", "coded.csv", "--covariate=crp"),
        ("transport", MODEL, "--data=coded.csv", "--out=../report", "--bootstrap=20"),
        ("drift", MODEL, "--data=coded.csv", "--out=../report"),
    ],
    ids=lambda command: command[0],
)
def test_the_other_commands_take_them_too(manifest, command):
    with pytest.raises(InputError, match="-99 stands apart"):
        chordae(*command)
    assert chordae(*command, "--missing-code=crp=-99")


@pytest.mark.parametrize("option", ["--missing-code=unknown", "--kind=bmi", "--kind=bmi=text"])
def test_a_malformed_declaration_is_refused(tmp_path, option):
    with pytest.raises(InputError, match=r"expected|should be"):
        chordae("evaluate", SAMPLES / "missing-code" / "expected.csv", "--out", tmp_path, option)


def test_a_model_reads_a_later_table_as_it_read_its_own():
    later, data = table_of(pd.DataFrame({"sex": ["1.10"], "crp": ["007"]}), "later"), load_model(MODEL).data
    assert (covariate(later, "sex", data)[0], covariate(later, "crp", data)[0]) == ("1.10", 7)


def test_site_codes_are_one_hot_and_stay_numbers_for_a_model_that_learnt_them_so():
    rows = pd.DataFrame({"patient_id": range(20), "site": ["12", "310"] * 10})
    levels = levels_of(rows, ["site"])
    assert clinical_matrix(rows[:2], levels).tolist() == [[1, 0], [0, 1]]
    assert clinical_matrix(pd.DataFrame({"site": [310.0]}), levels).tolist() == [[0, 1]]
    assert np.isnan(clinical_matrix(pd.DataFrame({"site": ["NA"]}), levels)).all()
    np.testing.assert_array_equal(clinical_matrix(rows[:2], {"site": None}), [[12], [310]])


def test_a_held_out_site_is_found_with_its_leading_zero():
    names = list("abcd")
    rows = pd.DataFrame({"patient_id": names, "exam_id": names, "sha256": names, "split": None})
    rule = Split(by="site", site_column="site", test_sites=[1])
    ledger = extend_ledger(None, rows.assign(site=["01", "02", "02", "10"]), [], rule)
    assert [name for name, split in ledger.splits.items() if split == "test"] == ["a"]


def test_init_says_which_columns_it_took_and_which_it_left(manifest):
    said = chordae("init", "../study", "--pipeline=lung-mil", "--data", manifest, "--label=finding")
    assert "Labels: finding (binary).\nCovariates: Age (years), Gender.\n" in said
    assert "data.covariates: finding_visible, temperature, crp, hospital, region, software." in said
