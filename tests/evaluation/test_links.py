import numpy as np
import pytest
from scipy import special

from chordae.evaluation import links

VALUES = np.array([-np.inf, -800, -30, -1, 0, 1e-12, 0.3, 0.5, 1 - 1e-12, 1, 30, 800, np.inf, np.nan])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["expit", "log_expit", "logit"])
def test_a_link_is_scipys(name):
    np.testing.assert_allclose(getattr(links, name)(VALUES), getattr(special, name)(VALUES), rtol=1e-14)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_a_softmax_is_scipys(name):
    logits = VALUES[:-2].reshape(4, 3)
    np.testing.assert_allclose(getattr(links, name)(logits, 1), getattr(special, name)(logits, 1), rtol=1e-14)
