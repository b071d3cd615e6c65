"""A new study's parameters: a preset, adjusted to its data and this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chordae.cohort.columns import MANIFEST_COLUMNS
from chordae.cohort.manifest import label_candidates
from chordae.core.errors import InputError, first_few
from chordae.pipeline import Pipeline, find_pipeline
from chordae.tables.column_names import DEMOGRAPHICS
from chordae.tables.table import Table
from chordae.tasks.kind_inference import Choice, declare_labels, describe_label, label_choices
from chordae.tasks.labels import file_label_kinds

SYNTHETIC = "synthetic"
# A paragraph for each section that a preset may leave out.
_USUAL_SECTIONS = Path(__file__).with_name("templates") / "sections.yaml"


def commented_yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 110, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def preset_params(pipeline: Pipeline, preset: str, dataset: str) -> dict[str, Any]:
    """The preset with its comments, and on top of it whatever the data set changes."""
    presets = {path.stem: path for path in sorted(pipeline.presets.glob("*.yaml"))}
    if preset not in presets:
        raise InputError(f"there is no preset {preset!r}. This pipeline has: {', '.join(presets)}.")
    written, usual = presets[preset].read_text("utf-8").rstrip(), _USUAL_SECTIONS.read_text().split("\n\n")
    stated = commented_yaml().load(written).keys()
    missing = (text for text in usual if commented_yaml().load(text).keys().isdisjoint(stated))
    params = commented_yaml().load("\n".join([written, *missing]))
    for name, section in dataset_changes(pipeline, dataset).items():
        for key, value in section.items():
            kept = params[name].get(key, [])
            params[name][key] = (
                kept + [each for each in value if each not in kept] if key == "contrasts" else value
            )
        params[name].fa.set_block_style()
    return params


def dataset_changes(pipeline: Pipeline, dataset: str) -> dict[str, Any]:
    path = pipeline.presets / "datasets" / f"{dataset}.yaml"
    return commented_yaml().load(path) if path.is_file() else {}


def name_columns(
    params: dict[str, Any], table: Table, options: Sequence[str], grades: Sequence[str] = ()
) -> list[str]:
    """Fill in the labels and their kinds; and age and sex, for a cohort that names no covariates.

    Says, in lines, which columns were taken and which were left.
    """
    data = params["data"]
    in_files = [task for kind, task in file_label_kinds().items() if kind in data]
    choices = label_choices(table, options, grades)
    if choices or not (data["labels"] or in_files):
        data["labels"] = list(choices) or [_only_label(table)]
    for by_label in (data.get("classes", {}), data.get("tasks", {})):  # of the preset's own labels
        for label in set(by_label) - set(data["labels"]):
            del by_label[label]
    declare_labels(data, table, [choices.get(label, Choice(label)) for label in data["labels"]])
    if not data["covariates"]:
        data["covariates"] = [column for column in map(table.find, DEMOGRAPHICS) if column]
        params["evaluate"]["by"] = list(data["covariates"])
    for listed in (data["covariates"], params["evaluate"]["by"]):
        listed[:] = [column for column in listed if column not in data["labels"]]
    for_labels = find_pipeline(params["pipeline"]).for_labels
    changes = list(for_labels.load()(params)) if for_labels else []
    read = [column for task in in_files for column in (*task.reserved_columns, *task.other_columns)]
    return _describe_columns(data, table, [*MANIFEST_COLUMNS, *read]) + changes


def _describe_columns(data: dict[str, Any], table: Table, read: Sequence[str]) -> list[str]:
    used = {table.find(name) for name in (*read, *data["labels"], *data["covariates"])}
    listed = {
        "Labels": [describe_label(data, label) for label in data["labels"]],
        "Covariates": data["covariates"] or ["none, since no column is named for age in years or for sex"],
        "Not used, unless you list them under data.covariates": [
            column for column in table.columns if column not in used
        ],
    }
    return [f"{title}: {first_few(columns, 30)}." for title, columns in listed.items() if columns]


def _only_label(table: Table) -> str:
    others = label_candidates(table)
    if len(others) != 1:
        raise InputError(
            f"{table.path}: say which column is the label, with --label. "
            f"The candidates are: {first_few(others, 12) or 'none'}."
        )
    return others[0]
