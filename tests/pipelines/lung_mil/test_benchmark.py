import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from chordae.tasks.scores import Scores
from chordae.tasks.task import Target
from chordae_pipelines.lung_mil.benchmark import Benchmark, encoder_spread, normaliser_contrasts


def grid_of(signals, patients=120, seed=0):
    """`signals` separates the classes, by encoder and normaliser. Cells share their patients' noise."""
    rng = np.random.default_rng(seed)
    y, shared = np.arange(patients) // 5 % 2, rng.normal(size=patients)
    ids = [f"P{index}" for index in range(patients)]
    cases = pd.DataFrame({"patient_id": ids, "exam_id": ids, "fold": np.arange(patients) % 5, "y_tb": y})
    cells = [
        cases.assign(
            encoder=encoder,
            normaliser=normaliser,
            p_tb=expit(signal * y + shared + rng.normal(0, 0.5, patients)),
        )
        for (encoder, normaliser), signal in signals.items()
    ]
    return pd.concat(cells).sample(frac=1, random_state=seed)


def test_cells_and_paired_gains_match_scikit_learn():
    grid = grid_of(
        {(f"e{n}", name): signal for n in range(17) for name, signal in (("none", 0.5), ("standardise", 1.8))}
    )
    benchmark = Benchmark.of(grid, Scores.of(Target("tb", "binary")), 500, 0)
    areas = (
        grid.groupby(["encoder", "normaliser"])
        .apply(lambda cell: roc_auc_score(cell["y_tb"], cell["p_tb"]))
        .unstack()
    )
    (contrast,) = normaliser_contrasts(benchmark)
    np.testing.assert_allclose(
        benchmark.observed, areas.loc[benchmark.encoders, benchmark.normalisers], atol=1e-6
    )
    assert contrast.mean_gain.value == pytest.approx((areas["standardise"] - areas["none"]).mean(), abs=1e-6)
    assert (contrast.ahead, contrast.sign_p) == (17, pytest.approx(1.5e-5, rel=0.02))
    assert contrast.mean_gain.lower > 0


def test_equal_encoders_are_seldom_called_different_and_unequal_ones_are():
    def spread(signals, seed):
        grid = grid_of({(f"e{n}", "none"): signal for n, signal in enumerate(signals)}, seed=seed)
        return encoder_spread(Benchmark.of(grid, Scores.of(Target("tb", "binary")), 300, 0), "none")

    assert sum(spread([1] * 6, seed).p < 0.05 for seed in range(60)) <= 6
    unequal = spread([0.2, 1, 2], 0)
    assert (unequal.worst, unequal.best) == ("e0", "e2")
    assert unequal.p < 0.01
    assert unequal.span > unequal.resolution
