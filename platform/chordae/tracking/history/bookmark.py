"""Which history in `registry/` an MLflow has seen."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import BaseModel

from chordae.tracking.history.document import History

if TYPE_CHECKING:
    from mlflow import MlflowClient

BOOKMARK_TAG = "chordae.history"


class Bookmark(BaseModel):
    """The history that this MLflow last wrote or took up. It is a tag of the registered model."""

    revision: int = 0
    digest: str = ""
    last_version: int = 0
    aliases: dict[str, int] = {}
    restoring: bool = False  # MLflow is on its way from here to a later one

    @classmethod
    def among(cls, tags: Mapping[str, str]) -> "Bookmark":
        return cls.model_validate_json(tags.get(BOOKMARK_TAG, "{}"))

    @classmethod
    def at(cls, history: History) -> "Bookmark":
        return cls(digest=history.digest, **history.model_dump(include=set(cls.model_fields)))

    def save(self, client: "MlflowClient", name: str) -> None:
        client.set_registered_model_tag(name, BOOKMARK_TAG, self.model_dump_json())
