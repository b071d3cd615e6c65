"""A clinical cut-off, such as an ejection fraction under 50, which makes a binary label of a number."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from chordae.tables.header import normalise_name

_SIGNS = {"<": "under", "<=": "at_most", ">": "over", ">=": "at_least"}
_TESTS = {"under": operator.lt, "at_most": operator.le, "over": operator.gt, "at_least": operator.ge}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"


@dataclass(frozen=True)
class CutOff:
    label: str
    side: str  # a key of _TESTS
    value: float

    @classmethod
    def parse(cls, text: str) -> "CutOff":
        """As a user types it."""
        plain = text.replace("≤", "<=").replace("≥", ">=").replace("−", "-").strip()
        if not (found := re.fullmatch(rf"(.+?)\s*([<>]=?)\s*([-+]?{_NUMBER})", plain)):
            raise ValueError(
                "expected a label, one of < <= > >=, and a number with a decimal point, such as 'ef<50'. "
                "A shell needs the quotes"
            )
        return cls(found[1], _SIGNS[found[2]], float(found[3]) + 0.0)

    @classmethod
    def named(cls, label: str, names: Iterable[str]) -> list["CutOff"]:
        """Those of this label among `names`, each of which may be a cut-off's `name` in any case."""
        pattern = rf"{re.escape(normalise_name(label))}_({'|'.join(_TESTS)})_(minus_)?({_NUMBER})"
        matches = filter(None, (re.fullmatch(pattern, normalise_name(name)) for name in names))
        return [cls(label, each[1], float(each[3]) * (-1 if each[2] else 1)) for each in matches]

    @property
    def name(self) -> str:
        """As a label: `ef_under_50`, or `strain_over_minus_16`."""
        number = np.format_float_positional(self.value, trim="-").replace("-", "minus_")
        return f"{self.label}_{self.side}_{number}"

    @property
    def call_column(self) -> str:
        """A table states its cut-offs by having these columns."""
        return f"call_{self.name}"

    def holds(self, values: Any) -> np.ndarray:
        return _TESTS[self.side](np.asarray(values, float), self.value)

    def towards_positive(self, values: np.ndarray) -> np.ndarray:
        return -values if self.holds(-np.inf) else values


def stated_cut_offs(label: str, columns: Iterable[str]) -> list[CutOff]:
    """The calls of a binary label that happens to have such a name are that label's own."""
    names = list(map(normalise_name, columns))
    called = [name.removeprefix("call_") for name in names if name.startswith("call_")]
    return CutOff.named(label, (name for name in called if f"y_{name}" not in names))
