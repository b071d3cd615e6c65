"""Inputs that would otherwise give a wrong result in silence."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from chordae.cohort.cohort import Cohort
from chordae.cohort.dicom_tags import Tags, examinations_of
from chordae.cohort.linking import Link, link
from chordae.cohort.patient_sets import PatientSet
from chordae.cohort.reader_agreement import consensus_labels
from chordae.core.errors import InputError
from chordae.model.file_scoring import with_context
from chordae.operations.transport.analysis import _stacked
from chordae.operations.transport.sites import Request, _seen
from chordae.tables.table import Table
from chordae.tasks.binary.options import priors
from chordae.tasks.data import Data
from chordae.tasks.predictions import Predictions
from chordae.tasks.task import Target
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.tabular import tabular_matrix


def table_of(**columns):
    return Table(Path("table.csv"), pd.DataFrame(columns, dtype="str"))


def test_one_patients_time_of_day_does_not_change_anothers_link():
    def dated(patients, times):
        return pd.DataFrame(
            {"id": list("abc")[: len(times)], "patient_id": patients, "time": pd.to_datetime(times)}
        )

    events = dated(["1", "1", "2"], ["2020-01-01 00:00", "2020-11-01 00:00", "2020-01-01 09:30"])
    links = link(dated(["1", "2"], ["2020-01-01 10:00"] * 2), events, Link(calendar_days=False), by_day=True)
    assert links[["patient_id", "event_id", "days"]].to_numpy().tolist() == [["1", "a", 0]]


def test_a_model_that_records_no_training_prevalence_needs_it_stated():
    known = Predictions(pd.DataFrame(), (Target("tb", "binary"),))
    with pytest.raises(InputError, match="Give P:Q"):
        priors(["tb=0.2"], known, recorded={})
    assert priors(["tb=0.2:0.3"], known, recorded={})["tb"].seen == 0.3


def test_a_development_patients_other_ecg_is_recognised_on_the_models_own_data_set():
    def cohort(patients, hashes):
        exams = pd.DataFrame({"patient_id": patients, "exam_id": hashes})
        return Cohort(exams, pd.DataFrame({"exam_id": hashes, "sha256": hashes}))

    model = SimpleNamespace(data=Data(dataset="mimic-iv", labels=["shd"]))
    for dataset, expected in (("mimic-iv", [True, True, False]), ("ptbxl", [True, False, False])):
        request = Request(
            dataset=dataset, path=Path(), developed_on=PatientSet(frozenset("1"), frozenset("a"))
        )
        assert _seen(model, cohort(["1", "1", "2"], ["a", "b", "c"]), request).tolist() == expected


def test_two_sites_spellings_of_sex_are_one():
    sites = [
        pd.DataFrame({"split": name, "patient_id": ["1", "2"], "sex": sex})
        for name, sex in (("a", ["M", "F"]), ("b", ["Male", "Female"]))
    ]
    assert _stacked(sites, ["sex"])["sex"].tolist() == ["male", "female"] * 2


def test_na_is_no_adjudication_and_an_overruled_agreement_is_counted():
    readers = {"one": ["VSD", "Normal"], "other": ["VSD", "Normal"]}
    table, summary = consensus_labels(table_of(**readers, final=["NA", "ASD"]), ["one", "other"], "final")
    assert table.text("final").tolist() == ["VSD", "ASD"]
    assert summary.endswith("the consensus overrules: 1")
    with pytest.raises(InputError, match="adjudicated"):
        consensus_labels(table_of(one=["VSD"], other=["ASD"], final=["NA"]), ["one", "other"], "final")


def test_a_constant_accession_number_does_not_pool_visits():
    def tags(accession, study, date):
        return Tags(
            "ultrasound", {"PatientID": "1", "AccessionNumber": accession, "StudyInstanceUID": study}, date
        )

    files = [tags("ANON", "1.1", "2020-01-01"), tags("ANON", "1.2", "2023-01-01"), tags("A7", "1.3", None)]
    assert examinations_of(files) == ["1.1", "1.2", "A7"]


def test_a_qtc_of_zero_is_missing():
    matrix = tabular_matrix(
        pd.DataFrame({"qt_corrected": [0.0, 410], "age": 0.0}), ["qt_corrected", "age"], ()
    )
    np.testing.assert_array_equal(matrix, [[np.nan, 0], [410, 0]])


def test_predict_keeps_the_manifests_columns_for_ecgs_without_an_exam_id():
    model = SimpleNamespace(pipeline=pipeline, data=Data(labels=["shd"]), synthetic=False)
    table = table_of(patient_id=["1", "1"], path=["a.hea", "b.hea"], site=["north", "south"])
    scores = pd.DataFrame({"patient_id": "1", "exam_id": ["b.hea", "a.hea"]})
    assert with_context(scores, table, model)["site"].tolist() == ["south", "north"]
    doubtful = replace(table, frame=table.frame.assign(cost=["1,200", "1,300"]))
    assert list(with_context(scores, doubtful, model)) == ["patient_id", "exam_id", "site"]
