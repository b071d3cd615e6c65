import shutil

import pandas as pd
import pytest

from chordae.cohort.cohort import Cohort
from chordae.life_cycle.scoring import contest_of
from chordae.params.loading import load_study
from chordae.stages.context import Context
from chordae.workspace.layout import Workspace

pytestmark = pytest.mark.study


def test_the_gate_gets_the_studys_scores_from_the_store_and_without_it(workspace):
    context = Context(Workspace(workspace), load_study(workspace / "params.yaml", "lung-mil"))
    cohort, model = Cohort.load(context.results / "prepare"), context.results / "model"
    held_out = cohort.where(cohort.examinations["split"] == "test")
    reported = pd.read_parquet(context.results / "predictions" / "predictions.parquet")
    expected = list(reported.query("variant == 'main' and split == 'test'")["p_finding"])

    aside = context.data.rename(workspace / "aside")  # so nothing can be encoded
    assert list(contest_of(context, held_out, model, {}).challenger.rows["p_finding"]) == pytest.approx(
        expected
    )

    aside.rename(context.data)
    shutil.rmtree(workspace / ".chordae" / "store")
    from_files = contest_of(context, held_out, model, {}).challenger.rows["p_finding"]
    assert list(from_files) == pytest.approx(expected, abs=1e-4)
