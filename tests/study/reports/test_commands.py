import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from chordae.cli.commands import compare, evaluate
from chordae.core.errors import InputError
from chordae.tasks.predictions import read_predictions
from chordae.tasks.task import Target
from evaluation import cohorts


@pytest.fixture
def save(tmp_path):
    def saved(frame, name="table.csv", **options):
        frame.to_csv(tmp_path / name, index=False, **options)
        return str(tmp_path / name)

    return saved


@pytest.fixture
def compared(save, tmp_path):
    def comparison(a, b, **options):
        compare(save(a, "a.csv"), save(b, "b.csv"), tmp_path / "out", bootstrap=100, **options)
        return pd.read_csv(tmp_path / "out" / "comparison.csv")

    return comparison


def test_a_table_as_people_save_it_reads_the_same(save, tmp_path):
    frame = cohorts.predictions(30)
    frame.loc[:1, "p_disease"] = [0, 1]
    typed = frame.assign(y_disease=frame["y_disease"].map({0: "no ", 1: "TRUE"})).rename(columns=str.upper)
    lines = typed.to_csv(index=False, sep=";", decimal=",").splitlines()
    (tmp_path / "typed.csv").write_bytes(
        "\r\n".join(["Predictions", "", *lines[:9], "", *lines[9:]]).encode("utf-8-sig")
    )
    clean, untidy = (read_predictions(path, ["sex", "age"]) for path in (save(frame), tmp_path / "typed.csv"))
    pd.testing.assert_frame_equal(clean.frame.reset_index(drop=True), untidy.frame.reset_index(drop=True))
    assert clean.targets == untidy.targets == (Target("disease", "binary"),)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("p_disease", 1.2, "outside 0 to 1"),
        ("p_disease", -0.1, "outside 0 to 1"),
        ("p_disease", None, "missing"),
        ("p_disease", "NaN", "missing"),
        ("p_disease", "high", "not a number"),
        ("y_disease", 2, "not a binary value"),
        ("exam_id", "exam00000", "duplicate examination"),
        ("patient_id", None, "missing"),
        ("age", "61 years", "not a number"),
    ],
)
def test_a_bad_cell_is_refused_by_row_and_earlier_outputs_stay(save, tmp_path, column, value, cause):
    frame = cohorts.predictions(30).astype(object)
    frame.loc[5, column] = value
    (earlier := tmp_path / "metrics.csv").write_text("earlier")
    with pytest.raises(InputError, match=rf"table.csv.*{column}.*row 7.*{cause}"):
        evaluate(save(frame), tmp_path, by=["age"])
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": ["disease=30"]}, "between 0 and 1"),
        ({"prior": ["disease=0.1:1"]}, "between 0 and 1"),
        ({"prior": ["desease=0.1"]}, "which has 'disease'"),
        ({"prior": ["disease=0.1", "Disease=0.2"]}, "once"),
        ({"threshold": ["0.5"]}, "LABEL=NUMBER"),
        ({"threshold": ["disease=nan"]}, "from 0 to 1"),
        ({"split": "test"}, "split 'test' is not in the table"),
        ({"by": ["sexx"]}, "Did you mean 'sex'"),
        ({"by": ["Patient ID"]}, "identifier"),
    ],
)
def test_a_bad_option_names_its_cause(save, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(save(cohorts.predictions(30)), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_split_typed_in_several_ways_is_one_split(save):
    frame = cohorts.predictions(6).assign(
        split=["test", "Test", "test.", "\uff54est", "test", "TEST"], site=None
    )
    assert read_predictions(save(frame), ["site"]).splits == ["test"]


def test_class_probabilities_must_sum_to_one_and_name_the_classes(save):
    frame = cohorts.class_predictions(30)
    assert (
        read_predictions(save(frame.assign(y_dx=frame["y_dx"].str.lower()))).frame["y_dx"].tolist()
        == frame["y_dx"].tolist()
    )
    with pytest.raises(InputError, match="do not sum to 1"):
        read_predictions(save(frame.assign(p_dx_ASD=0.99)))
    with pytest.raises(InputError, match=r"'PDA'.*not one of the classes"):
        read_predictions(save(frame.replace("ASD", "PDA")))


def test_evaluate_imports_no_heavy_framework(save, tmp_path):
    script = (
        "import sys; from chordae.cli.app import app; app(sys.argv[1:], standalone_mode=False); "
        "print(sorted({'torch', 'ray', 'mlflow', 'dvc', 'deepspeed'} & set(sys.modules)))"
    )
    arguments = ["evaluate", save(cohorts.predictions(30)), "--out", tmp_path]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "[]"


def test_compare_joins_by_identifier_on_the_test_split_and_says_where_cohorts_differ(compared, capsys):
    a = cohorts.predictions(400, repeats=2)
    a["split"] = np.where(a["patient_id"] < "patient00300", "Test", "development")
    b = cohorts.weakened(a)[20:].sample(frac=1, random_state=0)
    row, shared = compared(a, b).iloc[0], b.index[b["split"] == "Test"]
    expected = [roc_auc_score(side["y_disease"][shared], side["p_disease"][shared]) for side in (a, b)]
    assert (row["split"], row["test"], row["n"]) == ("test", "delong", len(shared))
    assert [row["a"], row["b"], row["difference"]] == pytest.approx([*expected, expected[0] - expected[1]])
    assert "cohorts differ" in capsys.readouterr().out


@pytest.mark.parametrize("patients", [13, 300])
def test_a_model_does_not_differ_from_itself(compared, patients):
    found = compared(cohorts.predictions(patients), cohorts.predictions(patients)[::-1])
    assert (found["difference"] == 0).all()
    assert (found["p"].dropna() == 1).all()
    assert not (found["lower"] >= found["upper"]).any()


def test_holm_runs_across_labels(compared):
    a = cohorts.predictions()
    a = a.assign(y_twin=a["y_disease"], p_twin=a["p_disease"])
    found = compared(a, cohorts.weakened(a)).query("test == 'delong'")
    assert list(found["p_holm"]) == pytest.approx([2 * found["p"].iloc[0], 1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda b: b.assign(y_disease=1 - b["y_disease"]), "row 2.*two values of y_disease"),
        (lambda b: b.assign(patient_id="someone"), "two values of patient_id"),
        (lambda b: b.assign(exam_id="x" + b["exam_id"]), "share no examination, by exam_id"),
        (lambda b: b.drop(columns="exam_id"), "both tables need exam_id"),
        (lambda b: b.rename(columns={"y_disease": "y_other", "p_disease": "p_other"}), "share no label"),
        (lambda b: b.assign(split=np.where(b.index < 9, "one", "two")), "--split"),
    ],
)
def test_tables_that_cannot_be_paired_are_refused(compared, change, cause):
    a = cohorts.predictions(30, repeats=2)
    with pytest.raises(InputError, match=cause):
        compared(a, change(a))


def test_classes_are_paired_by_name_not_by_position(compared):
    a = cohorts.class_predictions()
    assert (compared(a, a[a.columns[::-1]])["difference"] == 0).all()


def test_two_variants_of_one_table(save, tmp_path):
    table = save(cohorts.study().predictions)
    compare(table, table, tmp_path, variant_b="baseline", bootstrap=50)
    row = pd.read_csv(tmp_path / "comparison.csv").iloc[0]
    assert (row["variant_a"], row["variant_b"], row["n"]) == ("main", "baseline", 100)
    assert row["difference"] > 0


def test_a_model_meets_each_reader_on_that_readers_subset(compared):
    model = cohorts.predictions()
    calls = [
        pd.DataFrame(
            {
                "exam_id": model["exam_id"],
                "reader": "senior",
                "call": model["y_disease"].map({0: "no", 1: "yes"}),
            }
        )[:80],
        pd.DataFrame({"exam_id": model["exam_id"], "reader": "junior", "call": "no"})[50:100],
    ]
    found = compared(model, pd.concat(calls), threshold=["disease=0.3"]).set_index(["variant_b", "metric"])
    right = (model["p_disease"] >= 0.3) == model["y_disease"]
    senior = found.loc["senior", "accuracy"]
    assert [senior["a"], senior["b"], senior["n"]] == pytest.approx([right[:80].mean(), 1, 80])
    assert senior["p"] == pytest.approx(2 * 0.5 ** (~right[:80]).sum())
    assert found.loc[("junior", "sensitivity"), ["b", "n"]].tolist() == [0, 50]
    assert set(found["test"]) == {"mcnemar"}


def test_readers_of_several_classes(compared):
    model = cohorts.class_predictions()
    calls = pd.DataFrame(
        {"exam_id": model["exam_id"], "reader": "R1", "call": model["y_dx"].replace("VSD", "ASD")}
    )[:150]
    row = compared(model, calls[::-1]).set_index("metric").loc["macro_f1"]
    assert row["b"] == pytest.approx(f1_score(model["y_dx"][:150], calls["call"], average="macro"))
    assert row["lower"] < row["difference"] < row["upper"]
