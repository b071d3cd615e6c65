"""Starting a network from another model's weights, or from a checkpoint's."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from chordae.core.errors import InputError, first_few
from chordae.encoders.encoder import UnusableEncoderError
from chordae.encoders.weight_files import read_weights
from chordae.model.ensemble import Ensemble
from chordae.model.lora import merged, plain_names, update_shapes
from chordae.model.member_state import (
    head_names,
    inner_scaler_names,
    learnt_names,
    member_state,
    pruned_names,
)
from chordae.model.method import Examinations, Method
from chordae.model.start_record import StartRecord
from chordae.model.weight_matching import Match, Matcher, State, modules_of, shown
from chordae.tasks.data import Data

_WRAPPERS = ("state_dict", "model_state_dict", "model")  # under which trainers save a network's state


@dataclass(frozen=True)
class Source:
    """What a study starts from. The weights of an encoder or a checkpoint count as one member, of fold 0."""

    title: str
    sha256: str
    weights: State
    folds: list[int] = field(default_factory=lambda: [0])  # of its members
    # By fold, the study's patients whom those members, or their ancestors, learnt from.
    seen: Mapping[int, frozenset[str]] = field(default_factory=dict)
    # Only a whole model has these.
    method: Method | None = None
    data: Data | None = None
    learnt: Collection[str] = ()

    @classmethod
    def of_model(cls, title: str, sha256: str, model: Ensemble, data: Data) -> Self:
        weights, learnt = dict(model.network.state_dict()), learnt_names(model.network)
        return cls(title, sha256, weights, model.folds, {}, model.method, data, learnt)

    @classmethod
    def of_checkpoint(cls, title: str, sha256: str, path: Path) -> Self:
        try:
            saved = read_weights(path)
        except UnusableEncoderError as error:
            raise InputError(f"train.start_from: {str(error).replace(str(path), title)}.") from None
        for state in (saved, *map(saved.get, _WRAPPERS)) if isinstance(saved, Mapping) else ():
            if isinstance(state, Mapping) and state and all(isinstance(t, Tensor) for t in state.values()):
                return cls(title, sha256, {str(name): tensor for name, tensor in state.items()})
        raise InputError(
            f"train.start_from: {title} has no state dict, by itself or under {' or '.join(_WRAPPERS)}."
        )


@dataclass(frozen=True)
class WarmStart:
    """A source, matched with one network."""

    members: list[State]  # what each of the source's members gives, by the network's names
    kept: Collection[str]  # whatever `adapt` does
    record: StartRecord

    @classmethod
    def of(cls, source: Source, method: Method, development: Examinations) -> Self:
        with torch.random.fork_rng(devices=[]):
            network, cases = method.network([0]), np.zeros((1, 2), int)
            state, learnt = member_state(network.state_dict(), 0), learnt_names(network)
            batch = method.inputs(development)(cases, cases)
            renewed = _with_other_meaning(source.method, method, state)
            if reason := _why_a_new_head(source, method, development.data):
                renewed |= head_names(network, batch)
            # Those were fitted before the source's encoder learnt, and both sides of them have adapted since.
            scalers = inner_scaler_names(network, batch) if source.method else set()
        match, members = _matched(source, Matcher(state, learnt, renewed, pruned_names(network)))
        kept = learnt & members[0].keys()
        broken = {shown(name) for each in members for name in kept if not each[name].isfinite().all()}
        if faults := match.faults or (broken and f"not finite {first_few(sorted(broken))}"):
            raise InputError(
                f"train.start_from: the weights of {source.title} do not fit this network: {faults}. "
                "Give `model` the source's settings, as `chordae init --start-from` does, or set "
                "`start_from: null` for a variant with another network."
            )
        record = StartRecord(
            source=source.title,
            sha256=source.sha256,
            kept=sum(state[name].numel() for name in kept),
            total=sum(state[name].numel() for name in learnt),
            new=modules_of(learnt - kept - update_shapes(state).keys(), kept),
            unused=modules_of(match.unused, match.pairs.values()),
            new_head=reason,
        )
        return cls(members, kept | (scalers & members[0].keys()), record)

    @contextmanager
    def loaded(self, network: nn.Module, member: int, origin: int) -> Iterator[None]:
        """Around `adapt`. Buffers that it fits, such as scalers, stand; weights that it loads do not."""
        self._load(network, member, origin, self.members[origin])
        yield
        self._load(network, member, origin, self.kept)

    def _load(self, network: nn.Module, member: int, origin: int, names: Collection[str]) -> None:
        state = member_state(network.state_dict(), member)
        for name in names:
            state[name].copy_(self.members[origin][name])


def _matched(source: Source, matcher: Matcher) -> tuple[Match, list[State]]:
    """Unless both have the same updates of LoRA, the source's are merged in, and the network's begin anew."""
    states: list[State] = [member_state(source.weights, at) for at in range(len(source.folds))]
    names, theirs = {name: name for name in matcher.state}, source.learnt
    if not source.method or update_shapes(states[0]) != update_shapes(matcher.state):
        theirs = {plain for plain, name in plain_names(states[0]).items() if name in theirs}
        names, states = plain_names(matcher.state), [*map(merged, states)]
        learnt = {plain for plain, name in names.items() if name in matcher.learnt}
        state = {plain: matcher.state[name] for plain, name in names.items()}
        matcher = replace(matcher, state=state, learnt=learnt)
    if source.method:
        match = matcher.whole(states[0], theirs)
    else:  # a file holds one network or, as a model's weights.safetensors does, an ensemble
        match, *states = max(
            ((matcher.any_part(each), each) for each in (merged(source.weights), *states)),
            key=lambda found: found[0].merit(),
        )
    return match, [{names[name]: each[key] for name, key in match.pairs.items()} for each in states]


def _why_a_new_head(source: Source, method: Method, data: Data) -> str | None:
    if not (source.method and source.data):
        return "the source does not say what it predicted"
    if (source.method.predicted, source.data.targets) != (method.predicted, data.targets):
        return "the labels, or their kinds or classes, differ"
    for theirs, ours in zip(source.method.joint_loss.losses, method.joint_loss.losses, strict=True):
        if not ours.on_same_scale(theirs.constants):
            return f"{ours.target.name} is on another scale"
    if source.method.params.covariates(source.data) != method.params.covariates(data):
        return "the covariates differ"
    changed = [key for key in _changed(source.method, method) if key not in method.layout_modules]
    return f"the data differ in {first_few(changed)}" if changed else None


def _with_other_meaning(source: Method | None, method: Method, names: Collection[str]) -> set[str]:
    """Such as an embedding whose rows stood for other sites. A checkpoint does not say what they were."""
    changed = method.layout_modules.keys() & (_changed(source, method) if source else method.layout)
    modules = {method.layout_modules[key] for key in changed}
    return {name for name in names if not modules.isdisjoint(name.split("."))}


def _changed(source: Method, method: Method) -> list[str]:
    """The pipeline's own entries in the layout."""
    keys = (key for key in source.layout | method.layout if not key.startswith("chordae."))
    return sorted(key for key in keys if _plain(source.layout.get(key)) != _plain(method.layout.get(key)))


def _plain(value: object) -> str:
    """Saving turns a tuple into a list."""
    return json.dumps(value)
