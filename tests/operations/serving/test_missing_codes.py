"""Whether a number is taken for a missing code depends on the model, and never on the batch."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chordae.evaluation.distributions import distribution_of
from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model
from chordae.tables.missing_codes import suspected_codes
from chordae.tables.reading import table_of
from operations.serving.cohorts import CAUSE, manifest_of

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"
RANDOM = np.random.default_rng(0)
TRAINED_ON = {
    "crp": RANDOM.lognormal(1.5, 1, 400),
    "bmi": RANDOM.normal(27, 5, 400),
    "saturation": RANDOM.normal(93, 1, 400),
    "nyha": RANDOM.integers(1, 5, 400),
    "base_excess": RANDOM.normal(0, 3, 400),
    "nt_probnp": RANDOM.lognormal(4.5, 1, 400),
}


@pytest.mark.parametrize(
    ("name", "codes", "values"),
    [
        ("crp", [-99, -9, 999], [99]),
        ("bmi", [-1, 99, 999], []),
        ("saturation", [-99, 999], [99]),
        ("nyha", [-9, 99], []),
        ("base_excess", [-99, 999], [-9, -1]),
        ("nt_probnp", [-99, 9999], [99, 999]),
    ],
)
def test_a_code_is_told_from_a_value_in_the_tail(name, codes, values):
    shares = distribution_of(pd.Series(TRAINED_ON[name])).shares
    quantiles = [share.value for share in shares if share.relation == "at most"]
    assert suspected_codes(pd.Series([*values, *codes], name=name), quantiles) == codes


def test_a_model_of_the_first_release_judges_each_examination_alone(tmp_path):
    folder = shutil.copytree(RELEASED / "models" / "lung-mil", tmp_path / "model")
    reference = json.loads((folder / "reference.json").read_bytes())
    reference["distributions"]["covariates"]["crp"] = distribution_of(
        pd.Series(TRAINED_ON["crp"])
    ).model_dump()
    (folder / "reference.json").chmod(0o644)
    (folder / "reference.json").write_text(json.dumps(reference))
    model, row = load_model(folder), manifest_of(RELEASED / "recordings" / "lung-mil").iloc[0].to_dict()

    def scored(*values):
        rows = [row | {"patient_id": at, "exam_id": at, "crp": own} for at, own in enumerate(values)]
        return score_files(model, table_of(pd.DataFrame(rows), "rows"), tmp_path).predictions.iloc[0]

    assert scored(99, 3, 5, 8, 12, 20)["p_finding"] == pytest.approx(scored(99)["p_finding"], rel=1e-4)
    for batch in ([999], [999, 600, 700, 800, 900, 950]):
        assert "999 stands apart" in scored(*batch)[CAUSE]
