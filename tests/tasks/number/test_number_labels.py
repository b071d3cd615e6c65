"""A number in a manifest, and its loss."""

import numpy as np
import pandas as pd
import pytest
import torch

from chordae import InputError
from chordae.tables.reading import read_table
from chordae.tasks.data import Data
from chordae.tasks.kind_inference import infer_kind
from chordae.tasks.labels import Labels
from chordae.tasks.loss import Loss
from chordae.tasks.manifest import typed_labels
from chordae.tasks.task import Target

EF = Target("ef", "number")
VALUES = [str(value) for value in range(30, 70)]


@pytest.fixture
def table_of(tmp_path):
    def table(cells, separator=","):
        rows = pd.DataFrame({"patient_id": range(len(cells)), "ef": cells})
        rows.to_csv(tmp_path / "manifest.csv", sep=separator, index=False)
        return read_table(tmp_path / "manifest.csv")

    return table


def read(table, **data):
    return typed_labels(table, Data(labels=["ef"], tasks={"ef": "number"}, **data))["ef"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("normal", "not a number"),
        ("Infinity", "not a number"),
        ("1e999", "too large"),
        ("55%", "unit"),
        ("55 ml/m2", "unit"),
        ("55-60", "a range"),
        ("<20", "a bound"),
        ("90+", "a bound"),
        ("-99", "--missing-code"),
    ],
)
def test_one_stray_cell_leaves_the_column_a_number_and_is_refused_by_row(table_of, cell, cause):
    table = table_of([*VALUES[:3], cell, *VALUES[3:]])
    assert infer_kind(table, "ef") == "number"
    with pytest.raises(InputError, match=f"row 5 .*{cause}"):
        read(table)


def test_a_common_stray_word_makes_neither_classes_nor_a_binary_label_of_numbers(table_of):
    table = table_of([*VALUES, *["not done"] * 20])
    assert infer_kind(table, "ef") == "number"
    with pytest.raises(InputError, match=r"row 42 \('not done'\).*not a number"):
        read(table)
    with pytest.raises(InputError, match="--label ef:number"):
        infer_kind(table_of([*VALUES[::5] * 5, *["not done"] * 20]), "ef")


def test_a_unit_in_every_row_is_named(table_of):
    table = table_of([f"{value} %" for value in VALUES])
    assert infer_kind(table, "ef") == "number"
    with pytest.raises(InputError, match="unit"):
        read(table)


def test_decimal_commas_markers_and_declared_codes_are_read(table_of):
    table = table_of([*(f"{value},5" for value in VALUES[:12]), "NA", "", "-99"], ";")
    assert infer_kind(table, "ef") == "number"
    expected = [*np.arange(30.5, 42), np.nan, np.nan, np.nan]
    np.testing.assert_array_equal(read(table, missing_codes=["ef=-99"]), expected)


def test_a_patient_has_one_stratum_and_the_strata_are_quartiles():
    rows = pd.DataFrame({"patient_id": np.arange(80).repeat(2).astype(str), "ef": np.arange(160.0) ** 3})
    strata = Labels.of(EF).strata(rows)
    assert list(strata) == list(np.arange(4).repeat(40))
    assert Labels.of(EF).strata(rows[:30]) is None


def test_the_loss_has_no_unit_bounds_an_outliers_pull_and_skips_unknown_labels():
    truth = np.append(np.random.default_rng(0).normal(size=500), [40, np.nan])[:, None]
    losses = []
    for labels in (truth, 1000 + 50 * truth):
        loss, logits = Loss.of(EF), torch.zeros(len(truth), 1, dtype=torch.double, requires_grad=True)
        loss = type(loss)(EF, loss.fit(labels))
        losses.append(found := loss.loss(logits, torch.tensor(labels)))
        found.sum().backward()
        assert loss.scores(logits)[0].item() == pytest.approx(np.nanmean(labels))
        assert logits.grad[-2:, 0].tolist() == [-1, 0]
        assert 0.3 < found[:-2].mean() < 0.5
    torch.testing.assert_close(*losses)
    assert Loss.of(EF).untrainable(np.array([[3.0], [3.0], [np.nan]]))
