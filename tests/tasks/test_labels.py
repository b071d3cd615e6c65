"""Choosing a label's task, and what a newly registered task gets from `init` to the splits."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

from chordae.core.errors import InputError
from chordae.core.parts import Part
from chordae.study.loading import parse_data, parse_study
from chordae.study.manifest_check import check_manifest
from chordae.study.workspace.presets import name_columns, preset_params
from chordae.tables.reading import table_of
from chordae.tasks import binary
from chordae.tasks.data import Data
from chordae.tasks.labels import Labels
from chordae.tasks.manifest import strata_of, typed_labels
from chordae.tasks.task import TASKS, Target
from chordae_pipelines import echo_seg, lung_mil

COLUMNS = {
    "tb": ["yes", "no"] * 2,
    "lesion": ["VSD", "normal", "ASD", "vsd"],
    "grade": ["0", "1", "2", "1"],
    "ef": ["61.5", "40", "61.5", "61.5"],
    "ratio e:a": ["1", "0"] * 2,
    "tb:classes": ["0", "1"] * 2,
}


class AmountLabels(Labels):
    @classmethod
    def recognises(cls, table, column):
        return table.is_numeric(column) and (table.numbers(column) % 1 > 0).any()

    def parse(self, table):
        return table.numbers(self.target.name)


amount = replace(binary.task, labels=Part(f"{__name__}:AmountLabels"))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(TASKS, "amount", Part(f"{__name__}:amount"))


def initialised(*options, **columns):
    params = preset_params(lung_mil.pipeline, "small", "manifest")
    name_columns(params, table_of(pd.DataFrame(columns or COLUMNS), "manifest"), options)
    return parse_data(params["data"], "data")


@pytest.mark.parametrize(
    ("option", "target", "tasks"),
    [
        ("TB", Target("tb", "binary"), {}),
        ("lesion", Target("lesion", "classes", ("normal", "ASD", "VSD")), {}),
        ("grade:classes", Target("grade", "classes", ("0", "1", "2")), {}),
        ("ef:amount", Target("ef", "amount"), {"ef": "amount"}),
        ("Ratio E:A", Target("ratio e:a", "binary"), {}),
        ("ratio e:a:amount", Target("ratio e:a", "amount"), {"ratio e:a": "amount"}),
        ("tb:classes", Target("tb:classes", "binary"), {}),
    ],
)
def test_a_kind_is_stated_or_inferred_and_written_only_where_it_is_not_implied(option, target, tasks):
    data = initialised(option)
    assert data.targets == (target,)
    assert data.model_dump().get("tasks") == (tasks or None)


def test_a_registered_task_is_inferred_where_it_alone_recognises_the_column():
    assert initialised("ef").tasks == {"ef": "amount"}
    with pytest.raises(InputError, match="with --label ef:number or --label ef:amount"):
        initialised("ef", ef=[f"{value}.5" for value in range(30)])


@pytest.mark.parametrize("kind", ["amont", "masks"])
def test_an_unknown_kind_is_refused_with_the_known_ones(kind):
    with pytest.raises(InputError, match=f"'{kind}' is no kind of label. The kinds are: binary, .*amount"):
        initialised(f"ef:{kind}")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"tasks": {"a": "amont"}}, "the task of 'a' must be binary or"),
        ({"tasks": {"b": "amount"}}, "for one of the labels"),
        ({"tasks": {"a": "masks"}}, "reads files and not a column"),
        ({"tasks": {"a": "classes"}}, "needs classes"),
        ({"tasks": {"a": "binary"}, "classes": {"a": ["x", "y"]}}, "takes no classes"),
        ({"labels": [], "masks": {}, "covariates": ["Phase"]}, "'Phase' is named twice, or is a column with"),
    ],
)
def test_a_section_that_breaks_a_tasks_rule_is_refused(section, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_data({"labels": ["a"]} | section, "data")


@pytest.mark.parametrize(
    ("pipeline", "section", "changes", "message"),
    [
        (echo_seg, "search", {"grid": ["network"]}, "s.search.grid: a grid compares AUROCs"),
        (echo_seg, "data", {"labels": ["a"]}, "echo-seg takes `masks: {}` and no labels."),
        (lung_mil, "data", {"masks": {}}, "s.data: lung-mil takes labels and no masks."),
        (lung_mil, "data", {"labels": []}, "s.data.labels: name the column to predict."),
    ],
)
def test_a_study_must_fit_its_pipeline_and_its_tasks(pipeline, section, changes, message):
    params = preset_params(pipeline.pipeline, "small", "synthetic")
    params[section].update(changes)
    with pytest.raises(InputError, match=re.escape(message)):
        parse_study("s", params)


def test_a_task_with_only_a_parser_is_read_checked_and_left_out_of_the_strata(tmp_path):
    paths = [f"{index}.png" for index in range(4)]
    for index, path in enumerate(paths):
        Image.new("L", (8, 8), index).save(tmp_path / path)
    rows = pd.DataFrame(COLUMNS | {"patient_id": list("abcd"), "path": paths})
    rows.assign(split=["train", "train", "test", "test"]).to_csv(tmp_path / "manifest.csv", index=False)
    assert check_manifest(tmp_path, ["ef:amount", "tb"], [], None)[1:] == [
        "Labels: ef (amount), tb (binary).",
        "tb: 2 negative, 2 positive.",
    ]
    rows.assign(split="train").to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(InputError, match="the test split is empty"):
        check_manifest(tmp_path, ["ef:amount"], [], None)
    data = Data(labels=["ef", "tb", "absent"], tasks={"ef": "amount", "absent": "amount"})
    typed = typed_labels(table_of(rows, "manifest"), data)
    assert typed["ef"].tolist() == [61.5, 40, 61.5, 61.5]
    assert typed["absent"].isna().all()
    assert list(strata_of(typed, data)) == ["tb"]
