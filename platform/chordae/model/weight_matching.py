"""Which of a source's tensors go where in a network. No learnt weight is left out or over in silence."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from torch import Tensor

from chordae.core.errors import first_few

State = Mapping[str, Tensor]


@dataclass(frozen=True)
class Match:
    pairs: dict[str, str]  # the source's name, by the network's
    unused: list[str]  # the source's own head, and any stages that were pruned
    faults: str  # empty if it fits

    def merit(self) -> tuple[bool, int]:
        return not self.faults, len(self.pairs)


@dataclass(frozen=True)
class Matcher:
    """For one member of a network."""

    state: State
    learnt: Collection[str]
    renewed: Collection[str]  # what must not be taken, such as the head
    pruned: Collection[str]  # what a source may have, though the network has dropped it

    def whole(self, source: State, learnt: Collection[str]) -> Match:
        """With a source that has the network's own names. `learnt` are among those."""
        return self._match("", source, "", learnt)

    def any_part(self, source: State) -> Match:
        """With the largest module that it fits, under any prefix of its keys; or else the nearest miss."""
        modules = sorted(_all_prefixes(self.learnt))
        matches = (
            self._match(module, source, prefix, source)
            for prefix in _shared_prefixes(source)
            for module in modules
        )
        return max(matches, key=Match.merit)

    def _match(self, module: str, source: State, prefix: str, learnt: Collection[str]) -> Match:
        theirs = {module + name.removeprefix(prefix): name for name in source}
        wanted = [name for name in self.state if name.startswith(module) and name not in self.renewed]
        pairs = {
            name: theirs[name]
            for name in wanted
            if name in theirs and source[theirs[name]].shape == self.state[name].shape
        }
        lacking = [name for name in wanted if name in self.learnt and name not in pairs]
        unused = [name for name in theirs.keys() - self.state.keys() if theirs[name] in learnt]
        unknown = [name for name in unused if name not in self.pruned]
        # A head of another name is one module, apart from all that is kept.
        apart = _shared_prefixes(unknown)[-1] not in _all_prefixes(pairs)
        is_head = apart and bool(self.renewed) and theirs.keys().isdisjoint(self.renewed)
        faults = {
            "missing": [name for name in lacking if name not in theirs],
            "misshapen": [name for name in lacking if name in theirs],
            "unexpected": [] if is_head else [theirs[name] for name in unknown],
        }
        found = [f"{fault} {first_few(sorted(map(shown, keys)))}" for fault, keys in faults.items() if keys]
        empty = "no learnt weight is among them" * pairs.keys().isdisjoint(self.learnt)
        return Match(pairs, [theirs[name] for name in unused], "; ".join(found) or empty)


def modules_of(names: Iterable[str], others: Iterable[str]) -> list[str]:
    """The largest modules that hold all of `names` and none of `others`, for a reader."""
    mixed = _all_prefixes(others)
    largest = (next((each for each in _prefixes(name) if each not in mixed), name) for name in names)
    return sorted({shown(module).rstrip(".") or "the network" for module in largest})


def shown(name: str) -> str:
    return name.replace("members.", "")


def _prefixes(name: str) -> list[str]:
    """Of `a.b.c`: the empty one, `a.` and `a.b.`."""
    return ["", *(name[: at + 1] for at, letter in enumerate(name) if letter == ".")]


def _all_prefixes(names: Iterable[str]) -> set[str]:
    return {prefix for name in names for prefix in _prefixes(name)}


def _shared_prefixes(names: Collection[str]) -> list[str]:
    return [
        each for each in _prefixes(min(names, default="")) if all(name.startswith(each) for name in names)
    ]
