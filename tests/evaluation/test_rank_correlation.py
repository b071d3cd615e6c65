import numpy as np
import pytest
from scipy.stats import spearmanr

from chordae.evaluation.rank_correlation import spearman
from chordae.evaluation.resampling import Bootstrap, BootstrapWeights


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_each_resample_equals_scipy_on_the_repeated_rows(digits):
    generator = np.random.default_rng(digits)
    patient, x = generator.integers(20, size=50).astype(np.int32), generator.normal(size=50)
    x, y = x.round(digits), (x + generator.normal(size=50)).round(digits)
    (counts,) = Bootstrap(20, 300).counts()
    found = spearman(x, y, BootstrapWeights(counts, patient))
    for resample in (0, 1, 255, 256, 299):
        drawn = counts[patient, resample]
        assert found[resample] == pytest.approx(spearmanr(x.repeat(drawn), y.repeat(drawn)).statistic)


def test_a_constant_has_no_correlation():
    weights = BootstrapWeights(np.ones((4, 1), np.uint8), np.arange(4, dtype=np.int32))
    assert np.isnan(spearman(np.ones(4), np.arange(4.0), weights)).all()
