import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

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


def benchmark_of(grid, resamples, split="development", label=("tb", "binary")):
    return Benchmark.of(grid.assign(split=split), Target(*label), resamples, 0)


def test_cells_and_paired_gains_match_scikit_learn():
    grid = grid_of(
        {(f"e{n}", name): signal for n in range(17) for name, signal in (("none", 0.5), ("standardise", 1.8))}
    )
    benchmark = benchmark_of(grid, 500)
    areas = (
        grid.groupby(["encoder", "normaliser"])
        .apply(lambda cell: roc_auc_score(cell["y_tb"], cell["p_tb"]))
        .unstack()
    )
    (contrast,) = normaliser_contrasts(benchmark)
    for name in benchmark.normalisers:
        np.testing.assert_allclose(benchmark.figures(name)[0], areas.loc[benchmark.encoders, name], atol=1e-6)
    assert contrast.mean_difference.value == pytest.approx(
        (areas["standardise"] - areas["none"]).mean(), abs=1e-6
    )
    assert (contrast.ahead, contrast.sign_p) == (17, pytest.approx(1.5e-5, rel=0.02))
    assert contrast.mean_difference.lower > 0


def test_equal_encoders_are_seldom_called_different_and_unequal_ones_are():
    def spread(signals, seed):
        grid = grid_of({(f"e{n}", "none"): signal for n, signal in enumerate(signals)}, seed=seed)
        return encoder_spread(benchmark_of(grid, 300), "none")

    assert sum(spread([1] * 6, seed).p < 0.05 for seed in range(60)) <= 6
    unequal = spread([0.2, 1, 2], 0)
    assert (unequal.worst, unequal.best) == ("e0", "e2")
    assert unequal.p < 0.01
    assert unequal.span > unequal.resolution


def test_the_best_encoder_of_a_number_has_the_lowest_error_on_the_known_labels():
    grid = grid_of({(encoder, name): 0 for encoder in ("fine", "poor") for name in ("none", "standardise")})
    truth = (50 + 10 * grid["y_tb"]).mask(grid["patient_id"] == "P3")
    error = grid["p_tb"] * np.where(grid["encoder"] == "poor", 9, 3) + 2 * (grid["normaliser"] == "none")
    rows = grid.assign(y_ef=truth, estimate_ef=truth.fillna(0) + error)
    benchmark = benchmark_of(rows, 200, label=("ef", "number"))
    spread, (contrast,) = encoder_spread(benchmark, "none"), normaliser_contrasts(benchmark)
    assert (spread.best, spread.worst, contrast.ahead) == ("fine", "poor", 2)
    cell = (grid["encoder"] == "fine") & (grid["normaliser"] == "none") & truth.notna()
    assert benchmark.figures("none")[0][benchmark.encoders.index("fine")] == pytest.approx(error[cell].mean())


def test_a_cross_validated_grid_ignores_the_folds_scales_and_has_wider_intervals():
    grid = grid_of({("e", "none"): 0.5, ("e", "standardise"): 1.8})
    plain, crossed = benchmark_of(grid, 500), benchmark_of(grid, 500, "test")
    rescaled = benchmark_of(grid.assign(p_tb=grid["p_tb"] ** (1 + 3 * grid["fold"])), 500, "test")
    pd.testing.assert_series_equal(rescaled.headlines.observed, crossed.headlines.observed)
    narrow, wide = (each.differences("standardise", "none")[1].std() for each in (plain, crossed))
    assert wide > 1.2 * narrow
