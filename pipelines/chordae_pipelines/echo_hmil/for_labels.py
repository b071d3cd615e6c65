"""Changes a new study's parameters where its labels are no diagnosis to triage."""

from collections.abc import Iterator
from typing import Any

from chordae.tasks.data import NORMAL_CLASSES, Data, implied_kind
from chordae_pipelines.echo_hmil.params import is_triage

_OF_TRIAGE = ("head", "subtype_weight")


def suit_labels(params: dict[str, Any]) -> Iterator[str]:
    data = params["data"]
    if data["dataset"].startswith("camus") and "ef" in data["labels"]:
        params["decision"]["cut_offs"] = ["ef<50"]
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
