import numpy as np
import pandas as pd
import pytest

from chordae.cohort.label_leakage import find_number_leakage

rng = np.random.default_rng(0)
EF = pd.Series(rng.normal(52, 12, 200).round())
BANDS = pd.cut(EF, [0, 40, 50, 100], labels=False)


@pytest.mark.parametrize(
    ("covariate", "how"),
    [
        (EF / 100, "same order"),
        (-EF + rng.uniform(-0.4, 0.4, 200), "same order"),
        (EF.where(rng.random(200) < 0.3), "same order"),
        (BANDS.map({0: "reduced", 1: "mild", 2: "normal"}), "band"),
        (BANDS.map({0: 7, 1: 2, 2: 5}), "band"),
    ],
)
def test_a_copy_or_a_band_of_a_number_gives_it_away(covariate, how):
    assert how in find_number_leakage(covariate, EF)


@pytest.mark.parametrize(
    "covariate",
    [
        EF + rng.normal(0, 4, 200),
        EF < 28,
        pd.Series(rng.normal(size=200)),
        EF * 0,
        EF * np.nan,
        EF.index.to_series().map(str),
    ],
)
def test_a_strong_predictor_or_a_rare_extreme_does_not(covariate):
    assert find_number_leakage(covariate, EF) is None


def test_chance_does_not_in_a_small_cohort():
    rng = np.random.default_rng(1)
    draws = ((pd.Series(rng.integers(4, size=10)), pd.Series(rng.normal(size=10))) for _ in range(100))
    assert not any(find_number_leakage(*each) for each in draws)
