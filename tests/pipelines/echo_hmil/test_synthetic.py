import numpy as np
import pandas as pd
import pytest

from chordae.core.hashing import folder_hash
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.shortcut_report import shortcut_report
from chordae_pipelines.echo_hmil import pipeline
from chordae_pipelines.echo_hmil.phantom import DEFECTS
from chordae_pipelines.echo_hmil.synthetic import NORMAL, TABLE_2, draw_views, synthesise


def test_it_is_seeded_and_a_defect_shows_only_in_its_views(tmp_path):
    for name in "ab":
        synthesise(tmp_path / name, patients=5)
    assert folder_hash(tmp_path / "a") == folder_hash(tmp_path / "b")
    clips = pd.read_csv(tmp_path / "a" / "manifest.csv")
    shows = [
        row.diagnosis != NORMAL and row.view in DEFECTS[row.diagnosis].views for row in clips.itertuples()
    ]
    assert clips["defect_row"].notna().tolist() == shows


@pytest.mark.parametrize("as_in_table_2", [True, False])
def test_the_papers_clip_counts_alone_make_the_audit_warn(as_in_table_2):
    rng, diagnoses = np.random.default_rng(0), np.resize(list(TABLE_2), 1000)
    views = [draw_views(rng, diagnosis, as_in_table_2) for diagnosis in diagnoses]
    facts = pd.DataFrame({"recordings": map(len, views), "views": [len(set(own)) for own in views]})
    rows = pd.DataFrame(
        {"exam_id": facts.index, "patient_id": facts.index, "y_abnormal": diagnoses != NORMAL}
    )
    split = np.where(facts.index < 500, "development", "test")
    predictions = Predictions.of(rows.assign(p_abnormal=rng.random(1000), split=split))
    evaluation = evaluate(predictions, EvaluationOptions(bootstrap=100))
    assert any(shortcut_report(evaluation, facts).warnings) == as_in_table_2


def test_the_paper_preset_has_the_published_settings():
    params = preset_params(pipeline, "paper", "manifest")
    params["data"]["labels"] = ["lesion"]
    study = parse_study("echo", params)
    model, train = study.recipe({}).model, study.recipe({}).train
    assert (model.clips, model.frames, study.prepare.size, train.batch_size) == (12, 32, 224, 8)
    assert (train.optimiser, train.learning_rate, train.plateau_patience, train.patience) == (
        "adam",
        1e-4,
        5,
        10,
    )
    assert len({(each.model.backbone, each.model.subtype_weight) for each in study.candidates()}) == 9
