"""What `model.network` may say."""

import ast
from typing import Any

from chordae.pipeline import check_class_name

MONAI = "monai:"
_OWN = ("pretrained", "cisr", "u-net")


def check_network(name: str) -> str:
    if name.startswith(MONAI):
        monai_call(name)
    elif ":" in name:
        check_class_name(name)
    elif name not in _OWN:
        raise ValueError(
            f"this is {', '.join(_OWN)}, one of MONAI's, as in monai:SegResNet, or your own class, as in "
            "my_networks.py:TinyNet"
        )
    return name


def monai_call(name: str) -> tuple[str, dict[str, Any]]:
    """The class and the arguments of `monai:Class(key=value)`. Values are read as literals, and never run."""
    try:
        match ast.parse(name.removeprefix(MONAI), mode="eval").body:
            case ast.Name(class_name):
                return class_name, {}
            case ast.Call(ast.Name(class_name), [], keywords):
                arguments = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
            case _:
                raise SyntaxError
    except (SyntaxError, ValueError):
        raise ValueError(
            "write a class and any plain values, as in monai:SegResNet(init_filters=16)"
        ) from None
    if arguments.get("pretrained"):  # it would download them whenever the model is loaded
        raise ValueError("MONAI's networks start at random. For published weights, use `network: pretrained`")
    return class_name, arguments
