"""Loading, using and importing models."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pandas as pd
from pydantic import Field

from chordae.api.arguments import PathLike, as_path
from chordae.api.calls import in_own_process, in_this_process
from chordae.api.tables import Codes, TableLike, as_table, coding_of, protect_copies_of
from chordae.core.console import say
from chordae.core.environment import working_folder
from chordae.core.errors import InputError

if TYPE_CHECKING:
    from chordae.tracking.loaded_model import LoadedModel


class Model:
    """A whole model in memory, from `load`. It stays the same version if its alias moves."""

    def __init__(self, loaded: "LoadedModel", workspace: Path) -> None:
        self._loaded, self.workspace = loaded, workspace

    @property
    def reference(self) -> str:
        """NAME/VERSION, or the model's folder."""
        return self._loaded.pinned.reference

    @property
    def labels(self) -> list[str]:
        """The names of what it predicts."""
        return [target.name for target in self._loaded.model.data.targets]

    @in_this_process
    def predict(
        self,
        source: TableLike,
        *,
        out: PathLike | None = None,
        explain: bool = False,
        log: bool = True,
        other_site: bool = False,
        missing_code: Codes = None,
        true_value: Codes = None,
    ) -> pd.DataFrame:
        """Score a manifest, a folder or one recording. Returns one row for each examination.

        An examination that cannot be scored keeps its row, with the cause. `out` also writes the table, and
        `explain` writes attention and overlays beside it. With `log`, the workspace's scoring log gains the
        examinations, for `drift`.
        """
        from chordae.operations.prediction import predict

        if out:
            protect_copies_of(source)
        prediction = predict(
            self._loaded,
            as_table(source, "source"),
            as_path(out),
            explain=explain,
            log=log,
            other_site=other_site,
            coding=coding_of(missing_code, true_value),
        )
        say("\n".join(prediction.messages))
        return prediction.predictions

    def __repr__(self) -> str:
        return f"<chordae.Model {self.reference}, which predicts {', '.join(self.labels)}>"


@in_this_process
def load(model: PathLike, *, workspace: PathLike | None = None) -> Model:
    """Load NAME@ALIAS, NAME/VERSION or a model's folder. No code that is stored with it is run."""
    from chordae.tracking.loaded_model import LoadedModel

    folder = as_path(model)
    # In full, since the caller may change folder before it predicts.
    reference = folder.absolute() if folder.is_dir() else model
    return Model(LoadedModel.of(os.fspath(reference)), working_folder())


@in_this_process
def predict(
    model: PathLike,
    source: TableLike,
    *,
    out: PathLike | None = None,
    explain: bool = False,
    log: bool = True,
    other_site: bool = False,
    missing_code: Codes = None,
    true_value: Codes = None,
    workspace: PathLike | None = None,
) -> pd.DataFrame:
    """Load a model, and score a manifest, a folder or one recording. See `Model.predict`."""
    return load(model, workspace=workspace).predict(
        source,
        out=out,
        explain=explain,
        log=log,
        other_site=other_site,
        missing_code=missing_code,
        true_value=true_value,
    )


@in_own_process
def serve(
    model: PathLike,
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Field(ge=0, le=65535)] = 8000,
    max_upload: Annotated[int, Field(ge=1)] = 512,
    refresh: Annotated[float, Field(ge=0, le=86400)] = 30,
    log: bool = True,
    token_file: PathLike | None = None,
    workspace: PathLike | None = None,
) -> None:
    """Score uploaded examinations over HTTP, until interrupted.

    `max_upload` is in mebibytes. An alias is looked up again every `refresh` seconds. Any `host` but
    loopback needs a token, from `token_file` or CHORDAE_SERVE_TOKEN.
    """
    from chordae.operations.serving import running

    most_bytes, token = max_upload * 2**20, as_path(token_file)
    running.serve(os.fspath(model), host, port, most_bytes, refresh, logged=log, token_file=token)


@in_own_process
def import_(file: PathLike, *, pipeline: str, name: str, workspace: PathLike | None = None) -> str:
    """Register someone else's checkpoint as a version of the model `name`. Returns NAME/VERSION."""
    from chordae.core.hashing import file_hash
    from chordae.model.saved import save_imported
    from chordae.pipeline import find_pipeline
    from chordae.tracking.importing import check_registry, register_folder

    if (importer := find_pipeline(pipeline).importer) is None:
        raise InputError(f"the pipeline {pipeline} knows no released checkpoint.")
    imported = importer.load()(checkpoint := as_path(file))
    check_registry(name)
    with tempfile.TemporaryDirectory() as scratch:
        save_imported(folder := Path(scratch, "model"), pipeline, imported)
        tags = {"kind": "import", "pipeline": pipeline, "checkpoint.sha256": file_hash(checkpoint)}
        publication = register_folder(folder, name, tags)
    say(f"Registered {publication.reference} ({publication.describe()}).")
    say(f"Labels: {', '.join(target.name for target in imported.data.targets)}")
    say("Its probabilities are as released, with no calibrator or threshold. See `chordae transport`.")
    return f"{name}/{publication.version}"
