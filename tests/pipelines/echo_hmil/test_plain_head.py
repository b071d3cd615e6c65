"""Labels that are no diagnosis to triage, and views that are pooled apart."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from chordae.cohort.cohort import Cohort
from chordae.core.errors import InputError
from chordae.model.chunked_scoring import ineligible
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.data import Data
from chordae.training.in_process import train_in_process
from chordae_pipelines.echo_hmil import pipeline
from chordae_pipelines.echo_hmil.for_labels import suit_labels
from support.echo import DATA, FRACTION, noise_cohort, problem


def phases():
    """Two stills a heart. Their mean is its size, and says nothing of the change between them."""
    rng, ids = np.random.default_rng(0), [f"E{each:03}" for each in range(120)]
    size, change = rng.normal(size=(2, 120))
    table = pd.DataFrame(
        {"patient_id": ids, "exam_id": ids, "fold": np.arange(120) % 3, "ef": 55 + 9 * change}
    )
    rows, arrays = [], {}
    for view, sign in (("ED", 1), ("ES", -1)):
        for exam, area in zip(ids, size + sign * change, strict=True):
            arrays[exam + view] = np.float32([[area, *rng.normal(size=2)]])
            rows.append({"exam_id": exam, "view": view, "path": exam + view, "sha256": exam + view})
    return Examinations(Cohort(table, pd.DataFrame(rows)), arrays, FRACTION)


def trained(pooling):
    model = {"backbone": "stored", "pooling": pooling}
    plan = problem(phases(), model, epochs=10, learning_rate=0.05, batch_size=16)
    *_, last = train_in_process(plan)
    ensemble = Ensemble.of(
        pipeline, Recipe(plan.method.params, plan.settings), plan.method.layout, [0], last.weights
    )
    plan.conclude(ensemble.network)
    return ensemble, last


def with_views(examinations, views):
    cohort = examinations.cohort.where(examinations.cohort.examinations["fold"] == 0)
    recordings = cohort.recordings.assign(view=views(cohort.recordings))
    return replace(examinations, cohort=Cohort(cohort.examinations, recordings))


def test_views_side_by_side_show_a_change_that_their_mean_hides():
    (ensemble, apart), (_, together) = trained("views"), trained("mean")
    assert apart.curves[-1]["development_r2"] > 0.9 > 0.1 > together.curves[-1]["development_r2"]
    respelt = with_views(phases(), lambda rows: rows["view"].str.lower())
    predictions, tables = ensemble.predict(respelt)
    np.testing.assert_allclose(predictions["estimate_ef"], apart.scores[0][:, 0], atol=1e-4)
    assert set(tables["attention"]["attention"]) == {0.5}
    assert "refer" not in ensemble.decide(predictions)
    assert not ensemble.method.input_warnings(respelt)


def test_a_view_that_the_model_lacks_is_said_and_an_examination_with_no_other_is_not_scored():
    ensemble, _ = trained("views")
    strange = with_views(phases(), lambda rows: rows["view"].mask(rows["exam_id"] == "E000"))
    assert ensemble.predict(strange)[0]["unfamiliar"][0] == 1
    causes = ineligible(SimpleNamespace(ensemble=ensemble), strange.cohort)
    assert strange.cohort.recordings["path"][causes.notna()].tolist() == ["E000ED", "E000ES"]
    assert set(causes.dropna()) == {"its examination has none of the model's views: ed, es"}
    assert problem(phases(), {"backbone": "stored"}).method.unusable(strange.cohort).isna().all()
    left_out, lacking = ensemble.method.input_warnings(strange)
    assert ("2 recordings" in left_out, "1 examination" in lacking) == (True, True)
    unnamed = phases()
    unnamed.cohort.recordings.loc[3, "view"] = None
    with pytest.raises(InputError, match="these have none: E003ED"):
        problem(unnamed, {"backbone": "stored", "pooling": "views"})


def test_training_draws_every_view_however_few_clips_are_asked_for():
    bags = problem(phases(), {"backbone": "stored", "pooling": "views", "clips": 1}).method.inputs(phases())
    assert sorted(bags.places[bags.rows(0, np.random.default_rng(0))]) == [0, 1]


def test_each_label_has_an_overlay(tmp_path):
    examinations = noise_cohort([2] * 8)
    examinations.cohort.examinations["ef"] = np.linspace(20, 70, 8)
    data = Data(labels=("ef", "diagnosis"), tasks=FRACTION.tasks, classes=DATA.classes)
    plan = problem(replace(examinations, data=data))
    one = examinations.cohort.where(examinations.cohort.examinations["exam_id"] == "E000")
    network = plan.start()[0].eval()
    plan.method.illustrate(network, Examinations(one, examinations.arrays, data), tmp_path, "")
    assert Image.open(tmp_path / "E000.png").width == 3 * 224
    headings = network.members[0].to_explain(np.array([55, 0.1, 0.2, 0.6, 0.1]))[1]
    assert headings == ["Raises ef", "diagnosis_ASD"]


def test_triage_leaves_an_unknown_diagnosis_out_of_its_class_weights():
    plan = problem(noise_cohort([1] * 16, np.array([0, 1, 2, 3] * 3 + [0, -1, -1, 3])))
    assert plan.start()[0].members[0].counts.tolist() == [2, 1, 1, 2]


@pytest.mark.parametrize(
    ("labels", "is_triage"),
    [
        ({"labels": ["ef"], "tasks": {"ef": "number"}}, False),
        ({"labels": ["a", "b"]}, False),
        ({"labels": ["probe"], "classes": {"probe": ["linear", "sector"]}}, False),
        ({"labels": ["lesion"], "classes": {"lesion": ["Normal", "VSD"]}}, True),
    ],
)
def test_the_paper_preset_keeps_what_triage_alone_needs_only_for_triage(labels, is_triage):
    params = preset_params(pipeline, "paper", "manifest")
    params["data"].update(labels)
    said = list(suit_labels(params))
    study = parse_study("echo", params)
    assert (not said, "flat" in study.variants, "model.subtype_weight" in study.space) == (is_triage,) * 3
