"""Keeps a new study's labels out of its inputs, as when age is what it predicts."""

from collections.abc import Iterator
from typing import Any

from chordae.report.formatting import listing
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.ecg_shd.tabular import feature_name

_DERIVED = {"age_group": "age"}  # the adapters' columns, and what each is made from


def suit_labels(params: dict[str, Any]) -> Iterator[str]:
    model, labels = params["model"], set(map(feature_name, params["data"]["labels"]))
    leaks = EcgParams(tabular=model["tabular"], exclude=model["exclude"]).reading(labels)
    derived = [name for name, source in _DERIVED.items() if source in labels]
    unwanted = {("model", key): names for key, names in leaks.items()}
    unwanted |= {("data", "covariates"): derived, ("evaluate", "by"): derived}
    for (section, key), names in unwanted.items():
        listed = params[section][key]
        if found := [name for name in listed if name in names]:
            listed[:] = [name for name in listed if name not in found]
            yield f"Left out of {section}.{key}, as it would give away a label: {listing(found)}."
