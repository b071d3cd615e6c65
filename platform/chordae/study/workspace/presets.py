"""A new study's parameters: a preset, adjusted to its data and this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chordae.cohort.columns import MANIFEST_COLUMNS
from chordae.cohort.manifest import class_names, label_candidates
from chordae.core.errors import InputError, first_few
from chordae.pipeline import Pipeline
from chordae.tables.meanings import DEMOGRAPHICS
from chordae.tables.table import Table
from chordae.tasks.data import MASK_COLUMNS, NORMAL_CLASSES

_SEGMENTATION_COLUMNS = (*MASK_COLUMNS, "row_spacing_mm", "column_spacing_mm")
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
    own, usual = presets[preset].read_text("utf-8").rstrip(), _USUAL_SECTIONS.read_text().split("\n\n")
    stated = commented_yaml().load(own).keys()
    missing = (text for text in usual if commented_yaml().load(text).keys().isdisjoint(stated))
    params = commented_yaml().load("\n".join([own, *missing]))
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


def name_columns(params: dict[str, Any], table: Table, labels: Sequence[str]) -> list[str]:
    """Fill in the labels and any classes; and age and sex, for a cohort that names no covariates.

    Says, in lines, which columns were taken and which were left.
    """
    data = params["data"]
    if labels or not (data["labels"] or "masks" in data):
        data["labels"] = [str(table.text(label).name) for label in labels] or [_only_label(table)]
    for label in data["labels"]:
        if (
            table.find(label)
            and label not in data.get("classes", {})
            and (classes := class_names(table, label))
        ):
            data.setdefault("classes", {})[label] = sorted(
                classes, key=lambda name: name.casefold() not in NORMAL_CLASSES
            )
    if not data["covariates"]:
        data["covariates"] = [column for column in map(table.find, DEMOGRAPHICS) if column]
        params["evaluate"]["by"] = list(data["covariates"])
    for listed in (data["covariates"], params["evaluate"]["by"]):
        listed[:] = [column for column in listed if column not in data["labels"]]
    return _account(data, table)


def _account(data: dict[str, Any], table: Table) -> list[str]:
    meant = (*MANIFEST_COLUMNS, *(_SEGMENTATION_COLUMNS if "masks" in data else ()))
    used = {table.find(name) for name in (*meant, *data["labels"], *data["covariates"])}
    listed = {
        "Labels": data["labels"],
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
