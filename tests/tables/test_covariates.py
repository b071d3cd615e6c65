"""A covariate reads alike in a manifest, in a table of predictions, and once either is written again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.core.errors import InputError
from chordae.evaluation.baseline_table import describe
from chordae.evaluation.distributions import distribution_of
from chordae.evaluation.subgroups import levels, subgroup_levels
from chordae.pipeline import find_pipeline
from chordae.study.workspace.presets import name_columns, preset_params
from chordae.tables.reading import table_of
from chordae.tables.rewriting import with_unambiguous_numbers
from chordae.tables.writing import write_table
from chordae.tasks.data import Data
from chordae.tasks.manifest import typed_rows
from chordae.tasks.predictions import parse_predictions, read_predictions
from chordae_pipelines.lung_mil import covid_blues

SAMPLES = Path(__file__).with_name("samples")
SITES = [str(site) for site in (1, 2, 3, 10, 11, 12, 101, 102, 205, 310, 311, 999)]
BMI = ["18.5", "22", "24.1", "27", "31.3", "40"]


def table(**columns):
    frame = pd.DataFrame(columns)
    names = [f"p{row}" for row in frame.index]
    return table_of(frame.assign(patient_id=names, path=names, y_tb=frame.index % 2, p_tb=0.5), "table.csv")


def typed(name, cells, **declared):
    data = Data(labels=[], covariates=[name], **declared)
    return typed_rows(table(**{name: cells}), data, [name])[name]


def counts(path, column):
    return subgroup_levels(read_predictions(path, [column]).frame, column).value_counts(sort=False).to_dict()


def test_north_america_and_version_1_10_are_levels():
    assert counts(SAMPLES / "level-na" / "predictions.csv", "region") == {"EU": 20, "NA": 20, "SA": 20}
    found = counts(SAMPLES / "level-1-10" / "predictions.csv", "software")
    assert list(found.items()) == [("1.1", 20), ("1.2", 20), ("1.10", 20)]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("area", ["APAC", "EMEA", "NA"]),
        ("region", ["EU", "NA", "Other"]),
        ("build", ["1.1", "1.10", "1.2"]),
        ("firmware", ["1.0", "1.100", "2.0"]),
        ("unit", ["01", "02", "10"]),
        ("Site no.", SITES),
    ],
)
def test_levels_survive_a_study_and_a_copy(tmp_path, name, cells, suffix):
    source = table(**{name: cells * 5})
    assert typed(name, cells * 5).tolist() == cells * 5
    written = {"study": source.frame.assign(**{name: typed(name, cells * 5)})}
    for title, frame in (written | {"copy": with_unambiguous_numbers(source, "path")}).items():
        write_table(frame, path := tmp_path / f"{title}.{suffix}")
        assert counts(path, name) == dict.fromkeys(cells, 5)


@pytest.mark.parametrize(
    "cells", [["F", "M"], ["YES", "NO"], ["II", "III"], ["North", "South"], ["MALE", "FEMALE"], ["3", "4"]]
)
def test_na_is_missing_where_r_wrote_it(cells):
    assert typed("group", [*cells, "NA"]).isna().tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["site", "Site ID", "centre", "HospitalCode", "study_center_no", "scanner"])
def test_site_codes_are_levels_wherever_a_covariate_goes(name):
    cells = [f"{site}.0" for site in SITES] * 10
    rows = parse_predictions(table(**{name: cells}), [name]).frame
    assert rows[name].tolist() == typed(name, cells).tolist() == SITES * 10
    assert (
        list(subgroup_levels(rows, name).cat.categories) == list(levels(rows[name]).cat.categories) == SITES
    )
    assert describe(rows, name, rows["y_tb"]).quartiles is None
    assert {share.value for share in distribution_of(rows[name]).shares} >= set(SITES)


@pytest.mark.parametrize(
    "name",
    [
        *("age", "days_in_hospital", "hospital_days", "n_sites", "distance to centre", "site_volume"),
        *("covid", "los_hospital", "QTc (machine)", "lvef_reader", "heart_rate_device"),
    ],
)
def test_amounts_stay_numbers(name):
    assert typed(name, SITES[:9]).tolist() == list(map(float, SITES[:9]))


def test_a_padded_age_is_a_number():
    assert typed("Age (years)", ["045", "061", "102"]).tolist() == [45, 61, 102]


@pytest.mark.parametrize("name", ["regional_wall_motion", "incontinent"])
def test_na_is_missing_under_a_name_that_only_resembles_a_regions(name):
    assert typed(name, ["normal", "abnormal", "NA"]).isna().tolist() == [False, False, True]


def test_the_length_of_an_axis_is_no_angle():
    with pytest.raises(InputError, match="-99 stands apart"):
        typed("lv_long_axis_mm", ["-99", "71", "75", "80", "84", "92"])


def test_a_measurement_that_was_typed_unevenly_stays_one():
    assert typed("creatinine", ["1.1", "1.10", "1.1", "0.9", "1", "1.0"]).nunique() == 3


def test_a_declared_kind_comes_before_the_name():
    assert typed("loc", SITES, kinds={"loc": "category"}).tolist() == SITES
    assert typed("site", SITES, kinds={"site": "number"}).tolist() == list(map(float, SITES))


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        *((code, BMI) for code in ("-99", "-999", "999", "9999", "99", "-1", "999.9", "-9")),
        ("-99", ["0", "3", "12", "48", "410"]),
        ("-999", ["-60", "-10", "20", "45", "170"]),
        ("-99", ["-4.5", "-2", "0", "1", "3"]),
        ("-99", []),
    ],
)
def test_a_code_that_stands_apart_stops_until_it_is_declared(code, cells):
    with pytest.raises(InputError, match=rf"{code} stands apart.*--missing-code 'x={code}'.*--true-value"):
        typed("x", [code, *cells])
    assert typed("x", [code, *cells], missing_codes=[f"x={code}"]).count() == len(cells)
    assert typed("x", [code, *cells], true_values=[f"x={code}"]).iloc[0] == float(code)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("qrs", ["-99", "-30", "0", "15", "60", "95"]),
        ("QRS axis", ["-99", "10", "20", "30", "45", "60"]),
        ("qrs_axis", ["-99"]),
        ("spo2", ["99", "92", "92", "93", "92", "93"]),
        ("age", ["99", "45", "50", "61", "64", "70"]),
        ("ldh", ["999", "120", "250", "300", "410", "820"]),
        ("ldh", ["999"]),
        ("change", ["-1", "0", "0", "1", "2", "3"]),
    ],
)
def test_honest_values_pass(name, cells):
    assert typed(name, cells).tolist() == list(map(float, cells))


@given(st.integers(0, 10_000), st.sampled_from([(60, 18), (97, 2), (80, 20), (20, 60), (0, 3), (900, 150)]))
def test_whole_measurements_are_never_taken_for_codes(seed, scale):
    values = np.random.default_rng(seed).normal(*scale, 200).round()
    assert typed("x", values).tolist() == values.tolist()


def test_a_code_can_belong_to_one_column():
    data = Data(labels=[], covariates=["bmi", "axis"], missing_codes=["BMI=-99"])
    rows = typed_rows(table(bmi=["-99", "20"], axis=["-99", "20"]), data, data.covariates)
    assert (rows["bmi"].count(), rows["axis"].count()) == (1, 2)


def test_in_covid_blues_its_own_codes_are_found_and_no_other(real_data):
    source, found = covid_blues.read(real_data / "covid-blues"), set()
    columns = {name: source.numbers(name) for name in source.columns[3:] if source.is_numeric(name)}
    coded = {name for name, values in columns.items() if values.isin([-99, -96]).any()}
    for name in (name for name, values in columns.items() if not values.dropna().isin([0, 1, 2]).all()):
        try:
            typed(name, source.text(name).tolist())
        except InputError:
            found.add(name)
            typed(name, source.text(name).tolist(), missing_codes=[-99, -96])
    assert found == coded != set()


@pytest.mark.parametrize(
    ("age", "sex"),
    [
        ("Age (years)", "Gender"),
        ("PatientAge", "Patient's Sex"),
        ("age_yrs", "Sex (M/F)"),
        ("Age at ECG [y]", "sex_at_birth"),
        ("Âge", "Geschlecht"),
    ],
)
def test_age_and_sex_are_found_under_their_usual_names(age, sex):
    source = table(**{age: [40, 50], sex: ["F", "M"], "tb": [0, 1], "Age (months)": [1, 2], "age_group": "a"})
    params = preset_params(find_pipeline("lung-mil"), "small", "manifest")
    said = "\n".join(name_columns(params, source, ["tb"]) or ())
    assert params["data"]["covariates"] == params["evaluate"]["by"] == [age, sex]
    assert f"Covariates: {age}, {sex}." in said
    assert "Not used, unless you list them under data.covariates: Age (months), age_group" in said
    later = table(age=[40, 50], sex=["F", "M"])
    for names, rows in ((["age", "sex"], source), ([age, sex], later)):
        assert typed_rows(rows, Data(labels=[]), names)[names].to_numpy().tolist() == [[40, "F"], [50, "M"]]


def test_an_ecg_model_reads_them_before_what_its_files_state(tmp_path):
    source = table(**{"Age (years)": [40, 50], "Patient Sex": ["F", "M"]})
    whole = find_pipeline("ecg-shd").complete.load()(source, tmp_path, ["age", "sex"], ())
    assert (whole.numbers("age").tolist(), whole.text("sex").tolist()) == ([40, 50], ["female", "male"])


def test_other_ages_are_not_taken_and_a_tie_is_not_broken_in_silence():
    assert table(**{"Age (months)": [1], "age_at_death": [1], "stage": [1]}).find("age") is None
    assert table(**{"Gender": ["F"], "Patient sex": ["F"]}).find("sex") == "Patient sex"
    with pytest.raises(InputError, match="Call the one that you mean 'age'"):
        table(age_at_echo=[1], age_at_admission=[2]).find("age")
