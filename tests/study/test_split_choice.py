import pandas as pd
import pytest

from chordae.cohort.manifest import read_manifest
from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.cohort.validation import enforce
from chordae.core.errors import InputError
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.study.workspace.split_choice import choose_split
from chordae.tasks.data import Data
from chordae.tasks.expectations import cross_validation_suite
from chordae_pipelines import lung_mil

BINARY, NUMBER, MASKS = (
    Data(labels=("y",)),
    Data(labels=("y",), tasks={"y": "number"}),
    Data(labels=(), masks={}),
)
RULE = Split(by="cross-validation")


def cohort(y, **columns):
    names = [f"P{number}" for number in range(len(y))]
    return pd.DataFrame(
        {"patient_id": names, "exam_id": names, "path": names, "sha256": names, "y": y, **columns}
    )


@pytest.fixture
def chosen(tmp_path):
    def choose(data, rows, asked=None):
        pd.concat([rows, rows]).to_csv(tmp_path / "manifest.csv", index=False)  # patients count, not rows
        section = preset_params(lung_mil.pipeline, "small", "manifest")["split"]
        said = choose_split(section, data, read_manifest(tmp_path / "manifest.csv"), asked)
        return section["by"], " ".join(said)

    return choose


@pytest.mark.parametrize(
    ("data", "enough", "too_few", "reason"),
    [
        (BINARY, [0] * 500 + [1] * 150, [0] * 500 + [1] * 145, "29 patients whose y is positive (under 30)"),
        (NUMBER, range(300), [*range(295), *[None] * 50], "59 patients (under 60)"),
        (MASKS, range(300), range(295), "59 patients (under 60)"),
    ],
)
def test_init_cross_validates_where_too_few_would_be_held_out(chosen, data, enough, too_few, reason):
    assert chosen(data, cohort(enough)) == ("patient", "")
    by, said = chosen(data, cohort(too_few))
    assert by == "cross-validation"
    assert reason in said
    assert "--split held-out" in said
    assert chosen(data, cohort(too_few), "held-out") == ("patient", "")
    assert chosen(data, cohort(enough), "cross-validation") == ("cross-validation", "")


def test_a_stated_split_stands(chosen):
    rows = cohort([0, 1] * 10, split=["train"] * 16 + ["test"] * 4)
    assert chosen(BINARY, rows) == ("patient", "")
    with pytest.raises(InputError, match="state their own split"):
        chosen(BINARY, rows, "cross-validation")
    with pytest.raises(InputError, match="holds out row 16"):
        extend_ledger(None, rows, ["y"], RULE)


def test_later_patients_feed_the_gate_or_join_a_fold_and_nobody_moves():
    first = extend_ledger(None, cohort([0, 1] * 20, split=None), ["y"], RULE)
    assert set(first.splits.values()) == {"development"}
    assert pd.Series(first.folds).value_counts().tolist() == [8] * 5
    registered = type(first)(**vars(first) | {"owed_to_gate": {}})
    grown = extend_ledger(registered, cohort([1, 0] * 40, split=None), ["y"], RULE)
    assert first.folds.items() <= grown.folds.items()
    assert pd.Series(grown.splits).value_counts().to_dict() == {"development": 68, "gate": 12}
    assert len(grown.folds) == 68
    with pytest.raises(InputError, match=r"split\.by is 'patient', but the ledger"):
        extend_ledger(grown, cohort([0, 1] * 20, split=None), ["y"], Split())


def test_a_class_too_rare_to_nest_is_refused_before_anything_is_encoded():
    rows = cohort([1, 1] + [0] * 18, split="development", fold=[number % 5 for number in range(20)])
    with pytest.raises(InputError, match="y is positive in 3 folds or more, but they are in 2"):
        enforce(cross_validation_suite(rows, BINARY, "manifest.csv"))


@pytest.mark.parametrize(("folds", "patience", "fewest"), [(2, None, 3), (3, 5, 4)])
def test_too_few_folds_are_refused_with_the_parameters(folds, patience, fewest):
    params = preset_params(lung_mil.pipeline, "small", "synthetic")
    params["split"].update(by="cross-validation", folds=folds)
    params["train"]["patience"] = patience
    with pytest.raises(InputError, match=f"needs {fewest} folds or more"):
        parse_study("lungs", params)
