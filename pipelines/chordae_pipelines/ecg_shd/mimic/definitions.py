"""The file of definitions: the link, which echocardiograms are eligible, and the rule of each label."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, model_validator
from ruamel.yaml import YAML, YAMLError

from chordae.cohort.linking import Link
from chordae.core.errors import InputError, require_format
from chordae.core.params import Share, Strict, parse_section
from chordae_pipelines.ecg_shd.mimic.rules import Rule, Text, Words, walk

FORMAT = 1


class Eligibility(Strict):
    test_type: str
    all_of: Words
    one_of: Words
    leaflet_fields: Words
    prosthetic_words: Words


class Composite(Strict):
    name: str
    reference: Share | None = None


class Label(Strict):
    rule: Rule
    reference: Share | None = None
    alternatives: dict[str, Rule] = Field(default_factory=dict)  # other rules for it
    without: dict[str, Rule] = Field(default_factory=dict)  # studies to leave out, with the same rule

    @property
    def rules(self) -> list[Rule]:
        return [self.rule, *self.alternatives.values(), *self.without.values()]


class EchoLink(Link):
    calendar_days: bool = False  # the paper's ECGs precede their echocardiograms


class Definitions(Strict):
    format: int = FORMAT
    link: EchoLink
    windows: tuple[PositiveInt, ...] = ()
    eligible: Eligibility
    ranges: dict[str, tuple[float, float]]
    quantities: dict[str, Rule] = Field(default_factory=dict)
    composite: Composite
    labels: dict[str, Label] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        known = set(self.ranges)
        for name, rule in self.quantities.items():
            _require_known(f"quantities.{name}", [rule], known)
            known.add(name)
        for name, label in self.labels.items():
            _require_known(f"labels.{name}", label.rules, known)
        if self.composite.name in self.labels:
            raise ValueError(f"the composite and a label are both called {self.composite.name!r}")
        return self

    @property
    def fields(self) -> list[str]:
        """Every measurement that is read."""
        rules = [*self.quantities.values(), *(rule for label in self.labels.values() for rule in label.rules)]
        texts = [part.text for rule in rules for part in walk(rule) if isinstance(part, Text)]
        eligible = self.eligible
        return sorted({*self.ranges, *texts, *eligible.all_of, *eligible.one_of, *eligible.leaflet_fields})


def read_definitions(path: Path) -> Definitions:
    try:
        values = YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if isinstance(values, dict):
        require_format(values.get("format", 1), FORMAT, path)
    return parse_section(Definitions, values, str(path))


def _require_known(place: str, rules: Iterable[Rule], known: set[str]) -> None:
    for part in (part for rule in rules for part in walk(rule)):
        if isinstance(part, str) and part not in known:
            raise ValueError(
                f"{place} uses {part!r}, which is neither under `ranges` nor an earlier quantity"
            )
