"""The order of grades in a manifest, and when `init` takes a column for grades."""

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from chordae.cohort.reader_agreement import consensus_labels
from chordae.core.errors import InputError
from chordae.study.loading import parse_data
from chordae.study.workspace.presets import name_columns, preset_params
from chordae.tables.reading import table_of
from chordae.tasks.grades.labels import GradesLabels
from chordae.tasks.grades.order import read_order, write_order
from chordae.tasks.kind_inference import Choice, declare_labels
from chordae.tasks.manifest import typed_labels
from chordae_pipelines import lung_mil


def initialised(cells, label="g", grades=None):
    params, table = (
        preset_params(lung_mil.pipeline, "small", "manifest"),
        table_of(pd.DataFrame({"g": cells.split("|")}), "manifest"),
    )
    said = name_columns(params, table, [label] * bool(label), [grades] * bool(grades))
    data = parse_data(params["data"], "data")
    return data.targets[0], typed_labels(table, data)["g"], said[0]


@pytest.mark.parametrize(
    ("cells", "label", "order"),
    [
        ("1e+01|9|2.0|2|NA", "g:grades", "2 9 10"),
        ("1|0,5|0|-1|0.5", "g:grades", "-1 0 0.5 1"),
        ("2|1+|1|0", "g", "0 1 1+ 2"),
        ("Severe|none|mild|MILD|moderate-severe|trace", "g", "none trace mild moderate-severe Severe"),
        ("mild|no|severe", "g", "no mild severe"),
        ("IV|II|I|III", "g:grades", "I II III IV"),
        ("high|low|medium", "g:grades", "low medium high"),
    ],
)
def test_numbers_and_well_known_words_order_themselves(cells, label, order):
    target, values, said = initialised(cells, label)
    assert (target.kind, target.classes) == ("grades", tuple(order.split()))
    assert values.count() == len(values) - cells.count("NA")
    assert said == f"Labels: g (grades: {' < '.join(order.split())})."


@pytest.mark.parametrize("cells", ["I|II|III", "none|mild|VSD", "normal|none|mild|severe", "normal|severe"])
def test_other_names_stay_classes(cells):
    assert initialised(cells)[0].kind == "classes"


def test_a_stated_order_names_the_label_and_may_list_a_grade_that_nobody_has():
    target, values, _ = initialised("b|A|b", None, "G=c, b, a")
    assert (target.kind, target.classes, values.tolist()) == ("grades", ("c", "b", "a"), ["b", "a", "b"])


@pytest.mark.parametrize(
    ("cells", "label", "grades", "message"),
    [
        ("0|1|2|3", "g", None, r"a few numbers \(0, 1, 2, 3\).*g:grades.*g:classes.*g:number"),
        ("1|2|3|1|2|pending", "g", None, "a few numbers"),
        ("0|1|0|1|0|2", "g", None, r"row \d \('2'\): not a binary value.*g:grades"),
        ("0|1|2|unclear", "g:grades", None, r"row \d \('unclear'\): not a grade like the others"),
        ("none|mild|mild|severe|sevre", "g", None, r"row \d \('sevre'\)"),
        ("none|mild|moderate|severe|unseen|unseen", "g", None, r"row \d \('unseen'\)"),
        ("0|1|2|3|-99|-96", "g:grades", None, r"\('-99'\), row \d \('-96'\): far from the other grades"),
        ("0|1|2|3|9", "g:grades", None, r"\('9'\): far from the other grades"),
        ("fair|good|poor", "g:grades", None, "the order of 'g' is not plain.*--grades g=A,B,C"),
        ("0|1|4", "g", "g=0,1,2", r"row \d \('4'\): not one of the grades 0, 1, 2"),
        ("0|1|2", "g:classes", "g=0,1,2", "--label gives it the kind classes"),
        ("2|2.0", "g:grades", None, "grades are 2 to 20"),
    ],
)
def test_nothing_is_guessed(cells, label, grades, message):
    with pytest.raises(InputError, match=message):
        initialised(cells, label, grades)


def test_a_declared_code_is_an_unknown_grade():
    table, section = (
        table_of(pd.DataFrame({"g": ["0", "2", "-99.0", "1"]}), "manifest"),
        {"missing_codes": [-99]},
    )
    declare_labels(section, table, [Choice("g", "grades")])
    (target,) = (data := parse_data(section | {"labels": ["g"]}, "data")).targets
    assert target.classes == ("0", "1", "2")
    assert GradesLabels(target, data).parse(table).isna().tolist() == [False, False, True, False]


def test_two_readers_grades_are_compared_as_numbers_and_with_weights():
    one, other = [0, 1, 2, 10, 10], [0, 2, 2, 10, 2]
    frame = pd.DataFrame({"a": one, "b": [f"{each}.0" for each in other], "g": ["", 1, "", "", 2]})
    _, summary = consensus_labels(table_of(frame, "labels"), ["a", "b"], "g")
    kappa = cohen_kappa_score(one, other, weights="quadratic")
    assert f"{kappa:.3f} with quadratic weights. Disagreements, all resolved: 2" in summary


def test_any_names_survive_being_written_down():
    names = ("< 30", "30, or so", 'the "worst"')
    assert read_order(write_order(names), "order") == names
