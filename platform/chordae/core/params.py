"""The base of every section of parameters."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt parameter is never ignored.

    The docstring under each field is its entry in the reference of parameters.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def as_saved(cls, values: dict[str, Any]) -> Self:
        """As a saved model holds them. Override it where a key's absence means other than its default."""
        return cls(**values)


Share = Annotated[float, Field(gt=0, lt=1)]
Gpus = Annotated[float, Field(ge=0, le=1)]  # a process drives one GPU at most
