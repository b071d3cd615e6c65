"""The base of every section of parameters."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt parameter is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
