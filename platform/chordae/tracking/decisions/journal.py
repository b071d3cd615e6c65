"""The journal of a model's gate decisions, champion changes and retrains. It is kept as MLflow runs."""

from dataclasses import dataclass
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities.model_registry import RegisteredModel

from chordae.core.errors import require_format
from chordae.core.workspace import Workspace
from chordae.tracking.decisions.records import Record
from chordae.tracking.history.runs import runs_in
from chordae.tracking.registry import creation_of, model_named
from chordae.tracking.runs import experiment_named

FORMAT = 1
CHAMPION, CHALLENGER, REFERENCE = "champion", "challenger", "reference"
RUNNING, FINISHED, FAILED, KILLED = "RUNNING", "FINISHED", "FAILED", "KILLED"
_RENAMED = {"table": "mlflow.note.content"}  # which MLflow shows as the run's description
Kind = TypeVar("Kind", bound=Record)


@dataclass(frozen=True)
class Journal:
    client: MlflowClient
    workspace: Workspace
    name: str
    experiment: str

    @classmethod
    def open(cls, client: MlflowClient, workspace: Workspace, name: str) -> "Journal":
        return cls(client, workspace, name, experiment_named(client, f"{name}.decisions"))

    def model(self) -> RegisteredModel | None:
        return model_named(self.client, self.name)

    def alias(self, alias: str) -> int | None:
        version = self.client.get_registered_model(self.name).aliases.get(alias) if self.model() else None
        return int(version) if version else None

    def set_alias(self, alias: str, version: int) -> None:
        self.client.set_registered_model_alias(self.name, alias, str(version))

    def all(self, kind: type[Kind], state: str | None = FINISHED, *, ever: bool = False) -> list[Kind]:
        """Oldest first. Unless `ever`, not those of a deleted model of this name, whose numbers differ."""
        records, current = [], self._model_tag().get("chordae.model_created")
        for run in sorted(self._runs(kind), key=lambda run: (_number(run), run.info.start_time)):
            tags = run.data.tags
            if state in (None, run.info.status) and (
                ever or tags.get("chordae.model_created", current) == current
            ):
                fields = {name: tags[tag] for name in kind.model_fields if (tag := _tag(name)) in tags}
                facts = {"run_id": run.info.run_id, "started": run.info.start_time, "state": run.info.status}
                records.append(kind.model_validate(fields | facts))
        return records

    def begin(self, record: Kind) -> Kind:
        """One write, so a record is whole or absent. It is numbered, since machines' clocks differ."""
        number = max(map(_number, self._runs(type(record))), default=0) + 1
        tags = {"kind": record.kind, "chordae.format": FORMAT, "chordae.number": number, **self._model_tag()}
        info = self.client.create_run(self.experiment, None, _tags(record, tags), record.title).info
        return record.model_copy(update={"run_id": info.run_id, "started": info.start_time})

    def end(self, record: Record, state: str = FINISHED, **fields: object) -> None:
        for name, value in (fields | self._model_tag()).items():
            if value is not None:
                self.client.set_tag(record.run_id, name, str(value))
        self.client.set_terminated(record.run_id, state)

    def abandon(self, kind: type[Record]) -> None:
        """Close what a killed process left open. The caller holds the lock under which it is written."""
        for record in self.all(kind, RUNNING):
            self.client.set_terminated(record.run_id, KILLED)

    def _runs(self, kind: type[Record]) -> list[Any]:
        runs = runs_in(self.client, f"{self.name}.decisions", f"tags.kind = '{kind.kind}'")
        for run in runs:
            require_format(int(run.data.tags["chordae.format"]), FORMAT, "a decision in MLflow")
        return runs

    def _model_tag(self) -> dict[str, str]:
        return {"chordae.model_created": str(creation_of(model))} if (model := self.model()) else {}


def _number(run: Any) -> int:
    return int(run.data.tags["chordae.number"])


def _tag(field: str) -> str:
    return _RENAMED.get(field, field)


def _tags(record: Record, others: dict[str, object]) -> dict[str, str]:
    fields = record.model_dump(mode="json", exclude=set(Record.model_fields), exclude_none=True)
    return {_tag(name): str(value) for name, value in (fields | others).items()}
