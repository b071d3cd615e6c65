"""Seeded simulation. `python tests/gate/worlds.py` runs the same with more trials."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from operations.gate import worlds


@pytest.mark.parametrize("scenario", worlds.WORSE)
def test_a_model_that_is_worse_by_the_margin_passes_no_more_than_5_per_cent_of_the_time(scenario):
    passes = worlds.count_passes(worlds.WORSE[scenario], 100)
    assert binomtest(passes, 100, 0.05, "greater").pvalue > 0.05


def test_that_holds_over_repeated_looks_and_would_not_without_the_allowance():
    allowed_for, ignored = (worlds.count_passes(worlds.weekly(12, level), 40) for level in (None, 0.05))
    assert binomtest(allowed_for, 40, 0.05, "greater").pvalue > 0.05
    assert binomtest(ignored, 40, 0.05, "greater").pvalue < 0.05


@pytest.mark.parametrize("scenario", worlds.EQUAL)
def test_an_equal_model_passes_80_per_cent_of_the_time_at_the_stated_size(scenario):
    assert worlds.count_passes(worlds.EQUAL[scenario], 30) >= 24


def test_the_worse_models_are_worse_by_just_the_margin():
    labels, classes = (world(np.random.default_rng(0), 100_000) for world in (worlds.Labels, worlds.Classes))
    binary = [labels.model(auroc).rows for auroc in (worlds.AUROC, worlds.LOWER)]
    exclusive = [classes.model(missing).rows for missing in (0, worlds.CLASSES_MISSING)]
    for rows in (binary, exclusive):
        good, worse = (
            roc_auc_score(
                each.filter(like="y_").squeeze(), each.filter(like="p_").squeeze(), multi_class="ovr"
            )
            for each in rows
        )
        assert good - worse == pytest.approx(worlds.POLICY.auroc_margin, abs=0.002)
