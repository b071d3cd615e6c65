import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from chordae.core.errors import InputError
from chordae.model.drift_features import summarise_any
from chordae.model.drift_observations import observe
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.drift.window import Span, logged_window, without_synthetic
from chordae_pipelines.ecg_shd.drift_features import summarise_waveform
from chordae_pipelines.lung_mil import pipeline
from operations.drift.worlds import world
from support import bags


def test_a_new_patients_watched_score_is_one_folds_as_in_development():
    development = bags.with_table(bags.bag_cohort(), acquired_at=pd.NaT, synthetic=True)
    for fact in ("path", "frames", "height", "width", "seconds", "sampling_rate", "format", "device"):
        development.cohort.recordings[fact] = 1
    problem = bags.problem(development)
    ensemble = Ensemble.of(
        pipeline, bags.recipe(), problem.method.layout, [0, 1, 2], bags.trained(problem).weights
    )
    by_fold = np.array(
        [ensemble.predict(bags.with_table(development, fold=fold))[0]["p_sick"] for fold in range(3)]
    )
    cohort = development.cohort
    new = Examinations(
        type(cohort)(cohort.examinations.drop(columns="fold"), cohort.recordings),
        development.arrays,
        bags.DATA,
    )
    observed = observe(pipeline, ensemble, new, ensemble.predict(new))
    assert observed["raw:sick"].to_numpy() == pytest.approx(expit(logit(by_fold).mean(axis=0)))
    matches = np.isclose(by_fold, observed["scores:p_sick"], rtol=0, atol=1e-7)
    assert matches.any(axis=0).all()
    assert matches.sum(axis=1).min() > 10


@pytest.mark.parametrize("shape", [(), (7,), (1, 1), (3, 5, 5), (1, 32, 32, 3), (20, 16, 16, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_any_pipelines_arrays_have_a_summary_that_shows_a_gain(shape, dtype):
    array = np.random.default_rng(0).integers(10, 100, shape).astype(dtype)
    plain, doubled = (list(summarise_any(own).values()) for own in (array, 2 * array))
    assert np.isfinite(plain).all()
    assert doubled[0] == pytest.approx(2 * plain[0])


def test_an_ecgs_summary_of_mains_hum_and_a_reversed_lead():
    counts = np.tile(np.sin(2 * np.pi * 50 * np.arange(2500) / 250) / 0.00488, (12, 1))
    summary = summarise_waveform(counts)
    assert summary["power at 49 to 61 Hz (%)"] == pytest.approx(100)
    assert summary["amplitude of V1 (mV)"] == pytest.approx(0.5**0.5)
    assert summarise_waveform(-np.abs(counts))["polarity of I"] == pytest.approx(-1)


def test_the_log_loses_nothing_of_writers_side_by_side(tmp_path):
    log, observed = ScoringLog(tmp_path / "log.db"), world(np.random.default_rng(0), 20)
    observed["patient_id"] = "00" + observed["patient_id"].str[1:]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: log.append(f"n{number % 8}", "m/1", "predict", observed), range(16)))
    assert [len(log.read(f"n{number}", None, None)) for number in range(9)] == [2 * len(observed)] * 8 + [0]
    back = log.read("n3", None, None)[observed.columns][: len(observed)]
    pd.testing.assert_frame_equal(back, observed, check_dtype=False, check_exact=True)


def test_an_examination_counts_once_and_two_visits_under_one_name_stay_two(tmp_path):
    rows = [
        ("A", "1", "a"),
        ("A", "1", "a b"),
        ("B", "x", "c"),
        ("B", "x", "d"),
        ("C", "3", "e"),
        ("D", "4", "e"),
    ]
    log = ScoringLog(tmp_path / "log.db")
    log.append(
        "n",
        "m/1",
        "serve",
        pd.DataFrame(rows, columns=["patient_id", "exam_id", "content"]).assign(synthetic=True),
    )
    window = logged_window(log, "n", Span())
    assert window.observed["content"].tolist() == ["a b", "c", "d", "e"]
    assert window.warnings == ["Counted once, though under several patients: 1 examination."]


def test_a_corrected_scoring_keeps_no_other_patients_label_and_other_models_visits_are_known(tmp_path):
    log, columns = ScoringLog(tmp_path / "log.db"), ["patient_id", "exam_id", "content", "truth:y"]
    log.append("old", "m/1", "serve", pd.DataFrame([("C", "C", "january", None)], columns=columns))
    rows = [("A", "1", "a", 1), ("C", "C", "june", 0), ("B", "1", "a", None), ("C", "C", "june", None)]
    log.append(
        "new", "m/2", "serve", pd.DataFrame(rows, columns=columns).assign(synthetic=[False] * 3 + [True])
    )
    window = logged_window(log, "new", Span())
    assert window.observed.set_index("patient_id")["truth:y"].fillna(-1).to_dict() == {"B": -1, "C": 0}
    assert (window.known["patient_id"] == "C").sum() == 2
    assert without_synthetic(window).observed["patient_id"].tolist() == ["B"]


def test_a_log_of_another_format_or_none_is_refused_and_kept(tmp_path):
    with closing(sqlite3.connect(tmp_path / "later.db")) as database:
        database.execute("PRAGMA user_version = 2")
    (tmp_path / "text.db").write_text("some notes")
    for name, cause in (("later.db", "has format 2"), ("text.db", "not a database")):
        with pytest.raises(InputError, match=cause):
            ScoringLog(tmp_path / name).names()
    assert (tmp_path / "text.db").read_text() == "some notes"
