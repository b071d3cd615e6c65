"""The name of an encoder's frozen front, as in `resnet18, before its last 2 layers`."""

import re

_CUT = re.compile(r"(.*), before (?:any layer|its last (\d+) layers?)")


def cut_name(encoder: str, last: int | None) -> str:
    """With None for the `last` layers, the cut lies before them all, at the encoder's input."""
    return f"{encoder}, before " + (f"its last {last} layer{'s' * (last > 1)}" if last else "any layer")


def split_cut(name: str) -> tuple[str, int | None] | None:
    """The arguments of `cut_name`, or None for the name of a whole encoder."""
    found = _CUT.fullmatch(name)
    return (found[1], int(found[2]) if found[2] else None) if found else None
