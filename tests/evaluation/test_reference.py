"""Against R's pROC and glm, through the commands. The two tables have heavy ties and different row orders."""

import json
from pathlib import Path

import pandas as pd
import pytest

from chordae.cli.commands import compare, evaluate

REFERENCE = Path(__file__).with_name("reference")
EXPECTED = json.loads((REFERENCE / "expected.json").read_text())


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    evaluate(str(REFERENCE / "model_a.csv"), out / "model_a", by=["sex"])
    evaluate(str(REFERENCE / "model_b.csv"), out / "model_b")
    compare(str(REFERENCE / "model_a.csv"), str(REFERENCE / "model_b.csv"), out / "paired")
    return out


@pytest.mark.parametrize(
    ("case", "model", "level"),
    [("model_a", "model_a", "all"), ("model_b", "model_b", "all"), ("model_a_female", "model_a", "F")],
)
def test_figures_match_r(outputs, case, model, level):
    metrics = pd.read_csv(outputs / model / "metrics.csv")
    rows = metrics[(metrics["level"] == level) & (metrics["calibration"] == "none")].set_index("metric")
    found = rows["value"].to_dict() | {
        f"delong_{end}": rows.loc["auroc_delong", end] for end in ("lower", "upper")
    }
    assert {name: found[name] for name in EXPECTED[case]} == pytest.approx(EXPECTED[case], abs=1e-8)


def test_paired_delong_matches_r(outputs):
    row = pd.read_csv(outputs / "paired" / "comparison.csv").set_index("test").loc["delong"]
    expected = EXPECTED["paired_delong"]
    assert [row["p"], row["lower"], row["upper"]] == pytest.approx(
        [expected[k] for k in ("p", "lower", "upper")], rel=1e-8
    )
    resolvable = pd.read_csv(outputs / "paired" / "comparison_notes.csv")["resolvable"][0]
    assert resolvable == pytest.approx(2.801585 * row["difference"] / expected["z"], rel=1e-6)


def test_tables_have_the_promised_columns(outputs):
    def header(path):
        return path.read_text().splitlines()[0]

    assert header(outputs / "model_a" / "metrics.csv") == (
        "variant,split,label,calibration,subgroup,level,metric,value,lower,upper,n,events"
    )
    assert header(outputs / "paired" / "comparison.csv") == (
        "variant_a,variant_b,split,label,calibration,metric,test,a,b,difference,lower,upper,p,p_holm,n"
    )
