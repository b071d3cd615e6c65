"""Clips each member's gradient by its own norm, since one norm over the ensemble would couple the members."""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter

import torch
from torch import Tensor, nn

from chordae.model.separate_members import member_of

_EPSILON = 1e-6  # as in torch.nn.utils.clip_grad_norm_


@torch.no_grad()
def clip_members(
    network: nn.Module,
    limit: float,
    read: Callable[[nn.Parameter], Tensor | None] = attrgetter("grad"),
    write: Callable[[nn.Parameter, Tensor], None] = lambda parameter, gradient: None,
) -> None:
    """Where ZeRO divides the gradients, `read` gives a whole copy of one, and `write` takes it back."""
    learnt = [(member_of(name), each) for name, each in network.named_parameters() if each.requires_grad]
    parts: dict[int, list[Tensor]] = defaultdict(list)
    for member, parameter in learnt:
        if (gradient := read(parameter)) is not None:
            for at, own in enumerate(gradient) if member is None else [(member, gradient)]:
                parts[at].append(torch.linalg.vector_norm(own))
    norms = {member: torch.linalg.vector_norm(torch.stack(own)).item() for member, own in parts.items()}
    factors = {member: limit / (norm + _EPSILON) for member, norm in norms.items() if norm > limit}
    # They are read again, so that ZeRO never holds more than one whole.
    for member, parameter in learnt if factors else []:
        if member in (None, *factors) and (gradient := read(parameter)) is not None:
            for at, own in enumerate(gradient) if member is None else [(member, gradient)]:
                own.mul_(factors.get(at, 1))
            write(parameter, gradient)
