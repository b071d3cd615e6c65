"""Changes a new study's parameters where its labels are no diagnosis to triage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chordae.tasks.data import NORMAL_CLASSES, Data, implied_kind
from chordae_pipelines.echo_hmil.params import is_triage

_OF_TRIAGE = ("head", "subtype_weight")
_PHASES = Path(__file__).parent / "presets" / "datasets" / "camus-phases.yaml"


def suit_labels(params: dict[str, Any]) -> Iterator[str]:
    data = params["data"]
    if data["dataset"].startswith("camus") and "ef" in data["labels"]:
        yield from _for_ejection_fraction(params)
    if is_triage(Data(**data)):
        (label,) = data["labels"]
        classes = data["classes"].get(label)
        if not classes or classes[0].casefold() in NORMAL_CLASSES:
            return
        data["tasks"] = {label: implied_kind(classes)}
        yield (
            f"No class of {label} has a name such as Normal. For triage, list the normal one first, name it "
            "in model.normal, and remove data.tasks."
        )
    for key in _OF_TRIAGE:
        params["model"].pop(key, None)
    variants, contrasts = params["variants"], params["evaluate"]["contrasts"]
    for name in [name for name, changes in variants.items() if set(changes.get("model", ())) & {*_OF_TRIAGE}]:
        del variants[name]
        contrasts[:] = [pair for pair in contrasts if name not in pair]
    yield "Head: one linear layer. The paper's triage, with `refer`, needs a single diagnosis."


def _for_ejection_fraction(params: dict[str, Any]) -> Iterator[str]:
    params["decision"]["cut_offs"] = ["ef<50"]
    if params["model"].get("narrow"):  # such a backbone, from random weights, learns too little here
        for section, changes in YAML(typ="safe").load(_PHASES).items():
            params[section].update({key: value for key, value in changes.items() if key != "labels"})
        yield "Data set: camus-phases, so that a frozen encoder sees the ED and ES frames side by side."
