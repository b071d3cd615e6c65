"""Each rule of the shipped definitions, on both sides of its boundary. None stands for absent fields."""

import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.mimic.definitions import read_definitions
from chordae_pipelines.ecg_shd.mimic.echoes import measure, truth_of

SHIPPED = pipeline.definitions["mimic-iv"]
DEFINITIONS = read_definitions(SHIPPED)
GRADES = {
    "Moderate [2+]": 1,
    "Mod-severe [3+]": 1,
    "Severe [4+]": 1,
    "Torrential": 1,
    "Mild-moderate": 0,
    "Mild to severe": 0,
    "Trace": 0,
}


def of(field, expected):
    return [({field: value}, truth) for value, truth in expected.items()]


def pressures(rap, **fields):
    return [({"tr_mmhg": 45 - rap} | fields, 1), ({"tr_mmhg": 44.9 - rap} | fields, 0)]


CASES = {
    ("lvef_lte_45", None): [
        *of("lvef", {45: 1, 45.1: 0, 0: 1, 100: 0, 101: None, -1: None, ">55": None}),
        ({"lvef": 40, "lvef_upper": 50}, 1),
        ({"lvef": 45, "lvef_upper": 50}, 0),
        ({"lvef_upper": 45}, 1),
        ({"lvef": 30, "lvef_3d": 46}, 0),
        ({"lvef": 60, "lvef_3d": 60, "biplane_lvef": 45}, 1),
        ({"lvef": 30, "biplane_lvef": 550}, 1),
    ],
    ("lvef_lte_45", "Midpoint only"): [({"lvef": 45, "lvef_upper": 50, "biplane_lvef": 30}, 0)],
    ("lvef_lte_45", "Lower bound"): [({"lvef": 45, "lvef_upper": 50, "biplane_lvef": 60}, 1)],
    ("lvwt_gte_13", None): [
        *of("septal_thickness", {1.3: 1, 1.29: 0, 3: 1, 3.1: None, 0.3: 0, 0.2: None}),
        ({"septal_thickness": 1, "inf_lat_thickness": 1.3}, 1),
        ({"septal_thickness": 1, "inf_lat_thickness": 13}, 0),
    ],
    ("lvwt_gte_13", "Septum of 1.5 cm or more"): of("septal_thickness", {1.5: 1, 1.49: 0}),
    ("lvwt_gte_13", "Graded moderate or severe"): of("lv_wall_thickness", {"Mod symmetric": 1, "Mild": 0}),
    ("aortic_stenosis", None): [
        *of("aortic_stenosis", GRADES),
        ({"aortic_stenosis": "None, incr vel high output", "av_pk_vel": 3.5, "av_mean_grad": 25}, 0),
        ({"aortic_stenosis": "Moderate", "av_pk_vel": 1}, 1),
        *of("av_pk_vel", {3: 1, 2.99: 0, 8: 1, 8.1: None}),
        *of("av_mean_grad", {20: 1, 19.9: 0, 151: None}),
        *of("av_area_continuity", {1.5: 1, 1.51: 0, 0.1: 1, 0: None}),
        ({"av_pk_vel": 2, "av_area_continuity": 1.2}, 1),
    ],
    ("aortic_stenosis", "Graded field only"): [({"av_pk_vel": 5}, None), ({"aortic_stenosis": "Severe"}, 1)],
    ("aortic_regurgitation", None): of("aortic_regurg", GRADES),
    ("mitral_regurgitation", None): of("mitral_regurg", GRADES),
    ("tricuspid_regurgitation", None): of("tricuspid_regurg", GRADES),
    ("pulmonic_regurgitation", None): of("pulm_regurg", {"Significant PR": 1, "Severe": 1, "Physiologic": 0}),
    ("rv_dysfunction", None): [
        *of("rv_function", {"Moderate global hypokinesis": 1, "Severe global hypokinesis": 1}),
        *of("rv_function", {"RV function depressed": 1, "Mild global hypokinesis": 0, "RV not well seen": 0}),
        *of("rv_function", {"Mild-moderate hypokinesis": 0, "Moderately hyperdynamic": 0}),
        ({"tapse": 1}, None),
    ],
    ("rv_dysfunction", "With TAPSE under 1.7 cm"): [
        *of("tapse", {1.69: 1, 1.7: 0, 16.9: 1, 17: 0, 0.5: 1, 4: 0, 4.5: None, 5: 1, 40: 0, 41: None}),
        ({"tapse": 25, "rv_function": "Depressed"}, 1),
    ],
    ("pericardial_effusion", None): of(
        "pericardial_effusion",
        {"Moderate": 1, "Very large": 1, "Small-moderate": 0, "Small to large": 0, "Large fat pad": 0},
    ),
    ("pasp_gte_45", None): [
        *pressures(8, ivc="NL IVC with <50% decrease (5-10mmHg)"),
        *pressures(13, ivc="Dilated IVC (10-15mmHg)"),
        *pressures(20, ivc="IVC (>15mmHg)"),
        *pressures(20, ivc="Dilated IVC"),
        *pressures(3, ivc="NL IVC", ivc_diam=3),
        *pressures(5, ivc="RA <10mmHg"),
        *pressures(15, ivc="Not seen", ivc_diam=2.11),
        *pressures(3, ivc_diam=2.1),
        *pressures(3, ivc_diam=21),
        *pressures(3),
        ({"tr_mmhg": 151, "ivc": "Dilated IVC"}, None),
    ],
    **{
        ("pasp_gte_45", f"Atrial pressure fixed at {rap}"): pressures(rap, ivc="Dilated")
        for rap in (3, 5, 10)
    },
    ("pasp_gte_45", "Graded moderate or severe"): of("phtn_severity", {"Moderate PHTN": 1, "Mild PHTN": 0}),
    ("tr_max_gte_32", None): of("tr_velocity", {3.2: 1, 3.19: 0, 10: 1, 320: None}),
    ("tr_max_gte_32", "Gradient of 40.96 mmHg or more"): of("tr_mmhg", {40.96: 1, 40.95: 0}),
}


@pytest.mark.parametrize(
    ("label", "alternative"),
    [(name, each) for name, label in DEFINITIONS.labels.items() for each in (None, *label.alternatives)],
)
def test_each_rule_at_its_boundaries(label, alternative):
    cases, definition = [*CASES[label, alternative], ({}, None)], DEFINITIONS.labels[label]
    rows = [{field: str(value).lower() for field, value in fields.items()} for fields, _ in cases]
    studies = measure(pd.DataFrame(rows, columns=DEFINITIONS.fields, dtype="str"), DEFINITIONS)
    truth = truth_of(definition.alternatives.get(alternative, definition.rule), studies, label)
    assert [(row, None if pd.isna(own) else own) for (row, _), own in zip(cases, truth, strict=True)] == cases


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("of: best_lvef", "of: bets_lvef", "labels.lvef_lte_45 uses 'bets_lvef'"),
        ("at_least: 3.2", "at_lest: 3.2", "at_lest: unknown parameter"),
        ("{mean_of:", "{sum_of: [lvef], mean_of:", "or one of first_of"),
        ("days: 365", "days: [365", "not valid YAML"),
    ],
)
def test_a_faulty_definition_is_named(tmp_path, old, new, fault):
    (tmp_path / "own.yaml").write_text(SHIPPED.read_text().replace(old, new))
    with pytest.raises(InputError, match=fault):
        read_definitions(tmp_path / "own.yaml")
