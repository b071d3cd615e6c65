"""Values that are left to the search.

Such a value is written in the parameter's own place, as `{choose: [a, b]}`, `{uniform: [low, high]}` or
`{log_uniform: [low, high]}`, so a plain value can never be overridden by a search declared elsewhere.
"""

import math
from dataclasses import dataclass
from typing import Any

# Flat settings of one model and its training, by keys such as "model.encoder" and "train.epochs".
Settings = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]

    @property
    def default(self) -> Any:
        return self.options[0]

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.options


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    log: bool

    @property
    def default(self) -> float:
        middle = math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2
        return min(max(middle, self.low), self.high)

    @property
    def extremes(self) -> tuple[float, ...]:
        """With a fraction, which a whole-number parameter must refuse before a trial is given one."""
        return (self.low, self.high, self.default, self.low + (self.high - self.low) / math.pi)


Dimension = Choice | Interval


def dimension_of(value: object) -> Dimension | None:
    """None for a plain value."""
    match value:
        case {"choose": [_, *_] as options, **others} if not others:
            if any(isinstance(option, list | dict) for option in options) or len(set(options)) < len(options):
                raise ValueError("`choose` takes a list of distinct single values")
            return Choice(tuple(options))
        case {"uniform": [int() | float() as low, int() | float() as high], **others} if (
            not others and low < high
        ):
            return Interval(low, high, log=False)
        case {"log_uniform": [int() | float() as low, int() | float() as high], **others} if (
            not others and 0 < low < high
        ):
            return Interval(low, high, log=True)
        case dict():
            raise ValueError(
                "give a value, {choose: [a, b]}, {uniform: [low, high]} or {log_uniform: [low, high]}"
            )
    return None


def flatten(sections: dict[str, dict[str, Any]]) -> Settings:
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


def section_of(settings: Settings, name: str) -> dict[str, Any]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}
