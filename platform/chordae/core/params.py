"""The base of every section of parameters."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chordae.core.errors import InputError


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt parameter is never ignored.

    The docstring under each field is its entry in the reference of parameters.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def as_saved(cls, values: dict[str, Any]) -> Self:
        """As a saved model holds them. Override it where a key's absence means other than its default."""
        return cls(**values)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Identities are made from the repr too, so it leaves out what a dump does."""
        for name, field in type(self).model_fields.items():
            if not (field.exclude_if and field.exclude_if(getattr(self, name))):
                yield name, getattr(self, name)


def added(default: Any) -> Any:
    """The default of a parameter that came after a release, as in `clip_norm: float | None = added(None)`.

    At that value it is left out of dumps, so earlier studies keep their identities and saved parameters.
    """
    return Field(default, exclude_if=lambda value: value == default)


Share = Annotated[float, Field(gt=0, lt=1)]
Gpus = Annotated[float, Field(ge=0, le=1)]  # a process drives one GPU at most


Section = TypeVar("Section", bound=BaseModel)


def parse_section(section: type[Section], values: object, key: str) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = ".".join(map(str, (key, *fault["loc"])))
        if fault["type"] == "extra_forbidden":
            near = get_close_matches(str(fault["loc"][-1]).lower(), section.model_fields, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"Known: {', '.join(section.model_fields)}."
            raise InputError(f"{place}: unknown parameter. {hint}") from None
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "int_from_float":
            raise InputError(
                f"{place}: this is a whole number. To search it, write {{choose: [...]}}."
            ) from None
        found = "" if isinstance(fault["input"], dict) else f" (found {fault['input']!r})"
        raise InputError(f"{place}: {cause}{found}.") from None
