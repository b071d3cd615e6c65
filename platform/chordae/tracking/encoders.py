"""Registers a study's pretrained encoder, as `<study>-encoder`, for other studies to name."""

import json
from pathlib import Path

from mlflow import MlflowClient

from chordae.core.console import say
from chordae.model.description import read_description
from chordae.study.params import Study
from chordae.tracking.registry import add_version, version_of


def register_encoder(client: MlflowClient, study: Study, results: Path, run_id: str) -> None:
    """That of the variant `main`, if it has one."""
    pretext = study.recipe(json.loads((results / "tune" / "chosen.json").read_bytes())).pretext
    if pretext is None:
        return
    name, folder = f"{study.name}-encoder", results / "pretrain" / pretext
    version = version_of(client, folder / "model", name)
    if version is None:
        synthetic = read_description(results / "model")["synthetic"]
        version = add_version(client, folder / "model", name, run_id, {"synthetic": str(synthetic).lower()})
    identity = json.loads((folder / "model" / "encoder" / "encoder.json").read_bytes())["identity"]
    pinned = f"registry:{name}/{version.version}#{identity}"
    client.update_model_version(
        name, version.version, f"In another study's parameters, this encoder is `{pinned}`."
    )
    client.set_tag(run_id, "encoder", pinned)
    say(f"  Other studies can name the pretrained encoder as {pinned}")
