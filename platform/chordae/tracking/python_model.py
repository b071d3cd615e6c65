"""A saved model behind MLflow's pyfunc interface."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.pyfunc import PythonModel, PythonModelContext

if TYPE_CHECKING:
    from chordae.model.saved import SavedModel
    from chordae.tables.table import Table
    from chordae.tracking.model_provenance import ModelProvenance

_INPUT = "the input"


class ChordaeModel(PythonModel):
    """Takes a manifest as a DataFrame, and returns one row an examination."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.model.model_json import HASHES, read_description, require_as_registered
        from chordae.model.saved import load_model
        from chordae.tracking.loaded_model import LoadedModel, TrainingPatients
        from chordae.tracking.pinning import Pinned

        provenance, sha256 = _registered(folder := Path(context.artifacts["model"]))
        if HASHES not in read_description(folder):
            if not sha256:
                warnings.warn(
                    "The model’s files went unchecked: only its registry has their hash.", stacklevel=2
                )
            require_as_registered(folder, sha256, "the model")
        self.model = load_model(folder)
        self.learnt_from = TrainingPatients.of(LoadedModel(Pinned(str(folder)), provenance, self.model))

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        """With the input's index where each of its rows is an examination, or else by examination."""
        from chordae.model.file_scoring import score_files
        from chordae.model.scoring_manifest import with_exam_ids

        given = pd.DataFrame(model_input)
        table = _manifest(self.model, given)
        scored = score_files(self.model, table, Path.cwd())
        for note in scored.notes:
            warnings.warn(note, stacklevel=2)
        other_site = (params or {}).get("other_site", False)
        rows = self.learnt_from.marked(scored, same_identifiers=not other_site).predictions
        if len(rows) == len(given):
            return rows.set_axis(given.index)
        exams = with_exam_ids(self.model, table, Path.cwd()).text("exam_id").set_axis(given.index)
        return rows.set_axis(_by_examination(rows["exam_id"], exams))


class ChordaeEncoder(PythonModel):
    """Takes a column of paths, and returns each recording's mean features, prepared as when it was saved."""

    def load_context(self, context: PythonModelContext) -> None:
        from chordae.encoders.saving import load_saved_encoder
        from chordae.features.params import load_encoder_preparation

        folder = Path(context.artifacts["model"])
        self.encoder, self.settings = load_saved_encoder(folder / "encoder"), load_encoder_preparation(folder)

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        from chordae.core.errors import InputError
        from chordae.encoders.released.signals import SIGNALS
        from chordae.features.encoding import encode_recording

        if self.encoder.model.architecture["library"] in SIGNALS:
            raise InputError("This encoder takes ECGs, which a study must prepare. Name it as model.encoder.")
        features = [encode_recording(Path(path), self.encoder, self.settings) for path in model_input["path"]]
        return pd.DataFrame([each.mean(axis=0) for each in features], model_input.index)


def _manifest(model: "SavedModel", given: pd.DataFrame) -> "Table":
    """The columns that a score depends on, under any spelling that a file may have."""
    from chordae.tables.header import missing_columns, name_columns
    from chordae.tables.reading import table_of
    from chordae.tables.table import Table

    path, optional = Path(_INPUT), ("exam_id", "view", *model.task.input_columns)
    names = name_columns(path, list(map(str, given)), ("patient_id", "path"), optional)
    header = Table(path, pd.DataFrame(columns=names))
    if absent := [name for name in model.covariates if not header.find(name)]:
        raise missing_columns(path, absent, names)
    read = set(map(header.find, ("patient_id", "path", *optional, *model.covariates)))
    return table_of(given.set_axis(names, axis="columns")[[name for name in names if name in read]], _INPUT)


def _by_examination(names: pd.Series, given: pd.Series) -> pd.Index:
    """An index that cannot pair the wrong rows. `given` has each row's exam_id, on the caller's index."""
    known = set(names.dropna())
    misleads = any(label in known and label != exam for label, exam in given.items())
    # Under the column's own name, pandas would refuse to merge or sort by it.
    return pd.Index("examination " + names if misleads else names, name="examination")


def _registered(folder: Path) -> "tuple[ModelProvenance, str | None]":
    """Its provenance, and its hash in the registry. MLflow does not say which version it is loading."""
    from chordae.tracking.model_provenance import ModelProvenance
    from chordae.tracking.versions import HASH_TAG, LATEST_RUN_TAG

    provenance, sha256 = ModelProvenance.of(str(folder)), None
    # With no registry named, MLflow would make a database in the caller's folder.
    if mlflow.is_tracking_uri_set() and (file := folder.parents[1] / "MLmodel").is_file():
        with suppress(MlflowException):  # the registry is out of reach
            client = mlflow.MlflowClient()
            found = client.search_model_versions(f"source_path = 'models:/{Model.load(file).model_id}'")
            if version := next((each for each in found if HASH_TAG in each.tags), None):
                sha256 = version.tags[HASH_TAG]
                run = client.get_run(version.tags.get(LATEST_RUN_TAG) or str(version.run_id))
                provenance = ModelProvenance.of_version(
                    f"{version.name}/{version.version}", folder, run.data.tags
                )
    return provenance, sha256
