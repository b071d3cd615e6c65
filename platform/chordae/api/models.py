"""Loading, using and importing models."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from chordae.api import options
from chordae.api.arguments import (
    Option,
    PathLike,
    TableLike,
    as_path,
    as_table,
    as_text,
    coding_of,
    protect_copies_of,
)
from chordae.api.decorators import in_own_process, in_this_process
from chordae.core.console import say
from chordae.core.environment import working_folder
from chordae.core.errors import InputError
from chordae.core.garbage import lasting_objects

if TYPE_CHECKING:
    from pandas import DataFrame

    from chordae.tracking.loaded_model import LoadedModel

Input = Annotated[TableLike, Option("A manifest, a folder or one recording.", "INPUT")]
Out = Annotated[
    PathLike | None, Option("The table to write: CSV, TSV, XLSX or Parquet. For masks, a folder will do.")
]
Explain = Annotated[bool, Option("Also write attention and any overlays, into a new folder beside --out.")]
Dicom = Annotated[
    PathLike | None,
    Option("Also write results as DICOM SR, and masks as DICOM SEG, into this new folder.", "DIR"),
]
Log = Annotated[bool, Option("Add to the workspace's scoring log, which `chordae drift` reads.")]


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
        source: Input,
        *,
        out: Out = None,
        explain: Explain = False,
        dicom: Dicom = None,
        log: Log = True,
        other_site: options.OtherSite = False,
        missing_code: options.MissingCodes = None,
        true_value: options.TrueValues = None,
    ) -> "DataFrame":
        """Score raw files, with one row for each examination. One that cannot be scored says why."""
        from chordae.api.typed_tables import with_numbers
        from chordae.operations.prediction import predict

        if out or dicom:
            protect_copies_of(source)
        prediction = predict(
            self._loaded,
            as_table(source, "source"),
            as_path(out),
            explain=explain,
            dicom=as_path(dicom),
            log=log,
            other_site=other_site,
            coding=coding_of(missing_code, true_value),
        )
        say("\n".join(prediction.messages))
        return with_numbers(prediction.predictions)

    def __repr__(self) -> str:
        return f"<chordae.Model {self.reference}, which predicts {', '.join(self.labels)}>"


@in_this_process
def load(model: options.Model, *, workspace: options.Workspace = None) -> Model:
    """Load a model, to predict with it.

    One that was trained with a network from your own file runs that code, so load only models that you trust.
    """
    folder = as_path(model)
    # In full, since the caller may change folder before it predicts.
    reference = folder.absolute() if folder.is_dir() else model
    with lasting_objects():
        from chordae.tracking.loaded_model import LoadedModel

        return Model(LoadedModel.of(as_text(reference)), working_folder())


@in_this_process
def predict(
    model: options.Model,
    source: Input,
    *,
    out: Out = None,
    explain: Explain = False,
    dicom: Dicom = None,
    log: Log = True,
    other_site: options.OtherSite = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    workspace: options.Workspace = None,
) -> "DataFrame":
    """Score raw files with a registered model.

    The same as `load`, and then `Model.predict`.
    """
    return load(model, workspace=workspace).predict(
        source,
        out=out,
        explain=explain,
        dicom=dicom,
        log=log,
        other_site=other_site,
        missing_code=missing_code,
        true_value=true_value,
    )


@in_own_process
def serve(
    model: options.Model,
    *,
    host: Annotated[str, Option("The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option("The port to listen on. 0 takes any free one.", min=0, max=65535)] = 8000,
    max_upload: Annotated[int, Option("The largest request, in mebibytes.", "MIB", min=1)] = 512,
    refresh: Annotated[
        float, Option("How often to look up an alias again. 0: never.", "SECONDS", min=0, max=86400)
    ] = 30,
    log: Log = True,
    token_file: Annotated[
        PathLike | None, Option("Holds the token that clients send. Default: CHORDAE_SERVE_TOKEN.", "FILE")
    ] = None,
    workspace: options.Workspace = None,
) -> None:
    """Score uploaded examinations over HTTP, until interrupted."""
    from chordae.operations.serving import running

    most_bytes, token = max_upload * 2**20, as_path(token_file)
    running.serve(as_text(model), host, port, most_bytes, refresh, logged=log, token_file=token)


@in_own_process
def export(
    model: options.Model,
    *,
    out: Annotated[PathLike, Option("A new or empty folder.", "DIR")],
    check: Annotated[
        PathLike | None,
        Option("Check it on this manifest, folder or recording. Default: made-up recordings.", "INPUT"),
    ] = None,
    workspace: options.Workspace = None,
) -> None:
    """Write a model as ONNX, with a script that scores raw files without torch or chordae.

    Nothing is written unless the script gives the registered model's scores.
    """
    from chordae.operations.export.running import export_model

    export_model(as_text(model), as_path(out), as_path(check))


@in_own_process
def import_(
    file: Annotated[PathLike, Option("A checkpoint, as its authors released it.")],
    *,
    pipeline: Annotated[str, Option("The pipeline whose network it is, such as ecg-shd.")],
    name: Annotated[str, Option("The name to register it under.")],
    workspace: options.Workspace = None,
) -> str:
    """Register someone else's checkpoint as a model version.

    Returns NAME/VERSION.
    """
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
