"""What MLflow holds of a registered model, in the form of a history."""

from dataclasses import dataclass

from mlflow import MlflowClient, entities
from mlflow.entities.model_registry import ModelVersion

from chordae.tracking.history.bookmark import BOOKMARK_TAG, Bookmark
from chordae.tracking.history.document import History, Version
from chordae.tracking.history.runs import copy_with_documents, first_id, runs_in
from chordae.tracking.registry import CREATED_TAG, creation_of, versions_of
from chordae.tracking.versions import HASH_TAG, LATEST_RUN_TAG


@dataclass(frozen=True)
class MlflowHistory:
    history: History
    run_ids: dict[str, str]  # of its runs in this MLflow, by their first id


def read_history(client: MlflowClient, name: str, known: History | None) -> MlflowHistory:
    """A decision never changes, so those of `known` are not read again."""
    model, every = client.get_registered_model(name), versions_of(client, name)
    bookmark, copied = Bookmark.among(model.tags), {run.id: run for run in (known.decisions if known else ())}
    versions = [each for each in every if HASH_TAG in each.tags]  # any other is not chordae's
    decisions = [run for run in runs_in(client, f"{name}.decisions") if _counts(run)]
    cited = {run for each in versions for run in (each.run_id, each.tags.get(LATEST_RUN_TAG)) if run}
    first = {run.info.run_id: first_id(run) for run in (*decisions, *map(client.get_run, cited))}
    numbers = {int(each.version) for each in versions}
    history = History(
        revision=bookmark.revision,
        created=creation_of(model),
        last_version=max([bookmark.last_version, *(int(each.version) for each in every)]),
        aliases={alias: int(own) for alias, own in sorted(model.aliases.items()) if int(own) in numbers},
        tags={key: own for key, own in sorted(model.tags.items()) if key not in (BOOKMARK_TAG, CREATED_TAG)},
        versions=[_version(each, first) for each in versions],
        decisions=[copied.get(first_id(run)) or copy_with_documents(client, run) for run in decisions],
    )
    return MlflowHistory(history, {first_own: own for own, first_own in first.items()})


def _counts(run: entities.Run) -> bool:
    """A lease is no decision. Nor is what was cut short, unless it had spent a look by then."""
    status, tags = run.info.status, run.data.tags
    return "chordae.number" in tags and (status == "FINISHED" or (status != "RUNNING" and "look" in tags))


def _version(version: ModelVersion, first: dict[str, str]) -> Version:
    tags = {key: first.get(value, value) for key, value in sorted(version.tags.items())}
    return Version(
        number=int(version.version),
        sha256=tags.pop(HASH_TAG),
        run=first[str(version.run_id)],
        latest_run=tags.pop(LATEST_RUN_TAG, None),
        tags=tags,
        description=version.description or "",
    )
