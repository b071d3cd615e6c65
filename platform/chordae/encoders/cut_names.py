"""The names of parts of an encoder, as in `resnet18, before its last 2 layers`."""

import re

BY_DEPTH_BAND = ", by depth band"  # after the name of a whole encoder
_CUT = re.compile(r"(.*), before (any layer|its last layer|its last (\d+) layers)")
_WORDS = {None: "any layer", 1: "its last layer"}


def cut_name(encoder: str, last: int | None) -> str:
    """With None for the `last` layers, the cut lies before them all, at the encoder's input."""
    return f"{encoder}, before " + _WORDS.get(last, f"its last {last} layers")


def whole_encoder(name: str) -> str:
    """The encoder that this name is, or is a part of."""
    return cut[0] if (cut := split_cut(name)) else name.removesuffix(BY_DEPTH_BAND)


def split_cut(name: str) -> tuple[str, int | None] | None:
    """The arguments of `cut_name`, or None for the name of a whole encoder."""
    if not (found := _CUT.fullmatch(name)):
        return None
    return found[1], None if found[2] == _WORDS[None] else int(found[3] or 1)
