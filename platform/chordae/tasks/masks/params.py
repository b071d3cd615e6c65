"""The `data.masks` section of a study's parameters."""

from typing import Annotated

from pydantic import Field

from chordae.core.params import Strict


class Masks(Strict):
    """The values in a mask's file. One that holds only black and white, or one colour, is taken as binary."""

    label: Annotated[int, Field(ge=1, le=255)] = 1
    """The value of the structure to segment."""
    others: tuple[int, ...] = (2, 3)
    """The values of other structures, which count as background."""
