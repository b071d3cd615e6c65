"""An empty prediction never looks better than an attempt."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.cli.commands import compare, evaluate
from chordae.tasks import evaluation
from chordae.tasks.comparison import compare_models
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions

# They differ in the last patient alone, where one is 71 mm off and the other predicts nothing.
TRIES, GIVES_UP = (
    Path(__file__).parent / "empty-prediction" / name for name in ("tries.csv", "gives-up.csv")
)


def evaluated(path, out):
    evaluate(str(path), out, bootstrap=20)
    return pd.read_csv(out / "metrics.csv").set_index("metric")


def with_penalty(penalty, folder):
    table = pd.read_csv(GIVES_UP)
    table.assign(failed=table["hd95_mm"].isna().astype(int)).fillna(penalty).to_csv(
        folder / "penalised.csv", index=False
    )
    return folder / "penalised.csv"


def test_without_a_penalty_there_is_no_plain_mean(tmp_path, capsys):
    found = evaluated(GIVES_UP, tmp_path)
    assert np.isnan(found.loc["hd95_mm", "value"])
    assert found.loc["hd95_mm_where_segmented", ["value", "n", "events"]].tolist() == pytest.approx(
        [3.16, 19, 1], abs=0.005
    )
    assert "3.16 over the other 19 frames" in capsys.readouterr().out


def test_a_stated_penalty_counts_and_is_named(tmp_path, capsys):
    found = evaluated(with_penalty(200, tmp_path), tmp_path)
    assert found.loc["hd95_mm", "value"] == pytest.approx((pd.read_csv(GIVES_UP)["hd95_mm"].sum() + 200) / 20)
    assert "200.00 for HD95" in capsys.readouterr().out


def test_a_penalty_below_an_attempt_is_none(tmp_path):
    assert np.isnan(evaluated(with_penalty(2, tmp_path), tmp_path).loc["hd95_mm", "value"])


def test_a_model_that_always_gives_up_gets_a_report(tmp_path):
    pd.read_csv(GIVES_UP).assign(dice=0, hd95_mm=np.nan).to_csv(tmp_path / "empty.csv", index=False)
    found = evaluated(tmp_path / "empty.csv", tmp_path)["value"]
    assert found.dropna().to_dict() == {"dice": 0, "failure_rate": 1}


def test_a_comparison_withholds_what_has_no_penalty(tmp_path, capsys):
    compare(str(GIVES_UP), str(TRIES), tmp_path, bootstrap=20)
    found = pd.read_csv(tmp_path / "comparison.csv").set_index("metric")
    assert found.loc["hd95_mm", ["a", "difference", "p"]].isna().all()
    assert found.loc["hd95_mm", "b"] == pytest.approx(6.55, abs=0.005)
    assert found.loc["dice", "difference"] == pytest.approx(-0.31 / 20)
    assert "gives-up has an empty prediction in 1 of 20 frames" in capsys.readouterr().out


@given(st.data(), st.sampled_from(["hd95_mm", "assd_mm", "hd95_px", "assd_px"]))
def test_giving_up_on_one_more_frame_never_lowers_a_distance(data, metric):
    """Pictures differ in size, so one frame's distance can exceed another's diagonal."""
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    diagonal, failed = rng.choice([50.0, 400.0], 6), rng.random(6) < 0.4
    attempt = diagonal * rng.uniform(0.5, 1, 6)
    more = failed | (np.arange(6) == data.draw(st.integers(0, 5)))

    options = EvaluationOptions(bootstrap=20)

    def model(empty):
        rows = {"patient_id": list("abcdef"), "dice": 0.5 * ~empty, "failed": empty.astype(int)}
        frames = Predictions.of(pd.DataFrame(rows | {metric: np.where(empty, diagonal, attempt)}))
        return evaluation.EvaluatedModel(frames, options, "main")

    before, after = (
        next(iter(evaluation.evaluate(model(empty).predictions, options).leading.values())).get(metric).value
        for empty in (failed, more)
    )
    assert after >= before
    assert compare_models([(model(more), model(failed))], options).contrasts[-1].difference.value >= 0
