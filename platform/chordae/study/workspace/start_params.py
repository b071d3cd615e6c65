"""Gives a new study a copy of what it starts from, and that source's network and preparation."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.model.model_json import NETWORK_FILE
from chordae.model.pinned_start import PinnedStart
from chordae.pipeline import ModelParams, find_pipeline
from chordae.report.formatting import listing
from chordae.study.ancestry import registered_encoder
from chordae.study.loading import parse_data
from chordae.study.workspace.access import close_workspace
from chordae.tables.table import Table
from chordae.tracking.start_lookup import find_start

START = "start"  # the folder, in the workspace


class NewStart:
    def __init__(self, name: str, pipeline: str) -> None:
        """It looks the source up, and so stops a bad name before any data is copied."""
        try:
            self.start = find_start(name)
            self.start.require_pipeline(pipeline)
            model = find_start(self.start.made_with) if self.start.made_with else self.start
        except InputError as error:
            raise InputError(f"--start-from: {error}") from None
        self.model = model if model.is_model and model.pipeline == pipeline else None

    @property
    def fixed_sections(self) -> tuple[str, ...]:
        """In which `init` chooses nothing. Even bare weights fit only one network."""
        return ("model.", "prepare.") if self.model else ("model.",)

    def adopt(self, params: dict[str, Any], table: Table, workspace: Workspace) -> list[str]:
        """Says, in lines, what it changed."""
        close_workspace(workspace, self.start.private)
        self.start.save(workspace.root / START)
        params["train"]["start_from"] = START
        for variant in params["variants"].values():
            if variant.get("model"):
                variant.setdefault("train", {})["start_from"] = None
        said = f"Start: {self.start.title}, copied to {START}/."
        if not self.model:
            return [f"{said} It has no parameters, so see that `model` describes its network."]
        notes = list(self._take_settings(self.model, params, table, workspace))
        return [f"{said} The sections `model` and `prepare` are the source's.", *notes]

    def _take_settings(
        self, source: PinnedStart, params: dict[str, Any], table: Table, workspace: Workspace
    ) -> Iterator[str]:
        pipeline, saved = find_pipeline(params["pipeline"]), source.read("model.json")
        preparation = pipeline.preparation_params.load().as_saved(saved["prepare"])
        _replace(params["prepare"], preparation.model_dump(mode="json"), type(preparation))
        theirs, section = source.read("ensemble.json")["model"], pipeline.model_params.load()
        if not self.start.is_model and theirs.get("fine_tune"):  # its weights need the whole encoder
            theirs |= {"fine_tune": "all", "tuned_layers": None}
            yield "The whole encoder will learn. To freeze it, name it in `model` instead, with no start."
        data, taken = params["data"], (*params["data"]["labels"], *params["data"]["covariates"])
        data["covariates"] += [name for name in saved["covariates"] if name not in taken and table.find(name)]
        unsuited = [key for key, value in theirs.items() if not _suits(section, key, value, data)]
        _replace(params["model"], {key: theirs[key] for key in theirs if key not in unsuited}, section)
        params["search"].pop("grid", None)
        if unsuited:
            yield f"Left at the default, since the source's does not suit these data: {listing(unsuited)}."
        model = section(**params["model"])
        if (file := model.network_file) and not file.is_absolute():
            (code,) = source.path.glob(NETWORK_FILE.format("*"))
            shutil.copyfile(code, workspace.root / file.name)
            _rename(params["model"], f"{file}:", f"{file.name}:")
            yield f"The source's own network is now {file.name}. Its code runs with the study."
        if (path := model.weight_files) and not (workspace.root / path).exists():
            yield f"The source's settings name {path}. Put it there before you run."
        if name := registered_encoder(model.representation):
            yield (
                f"The source reads {name.partition('#')[0]}. This study can run only with a tracking server "
                "that holds that encoder."
            )


def _suits(section: type[ModelParams], key: str, value: object, values: dict[str, Any]) -> bool:
    """Some settings are about the source's own labels or covariates."""
    data = parse_data(values, "data")
    try:
        with suppress(ValidationError):  # one that needs another beside it
            (model := section.model_validate({key: value})).check(data)
            return set(model.covariates(data)) <= set(data.covariates)
    except ValueError:
        return False
    return True


def _replace(written: dict[str, Any], values: dict[str, Any], section: Any) -> None:
    """Keys keep their places and comments, and no default is added."""
    defaults = section.model_construct().model_dump(mode="json")
    for key in written.keys() - values.keys():
        del written[key]
    for key, value in values.items():
        if written.get(key, defaults.get(key)) != value:
            written[key] = value


def _rename(written: dict[str, Any], old: str, new: str) -> None:
    for key, value in written.items():
        if isinstance(value, str) and value.startswith(old):
            written[key] = new + value.removeprefix(old)
