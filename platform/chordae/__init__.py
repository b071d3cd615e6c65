"""MLOps for clinical models on ultrasound and ECG.

    study = chordae.init("lungs", pipeline="lung-mil", data="manifest.csv", label="tb")
    study.run().metrics
    chordae.load("lung-mil@champion", workspace="lungs").predict("new-videos")

Every command has a function, whose arguments have the names of the command's options. An option that may be
repeated takes one value or a list, and one of the form NAME=VALUE also takes a dict. A table is a path or a
DataFrame, whose relative paths start from the current folder. Progress and warnings are printed, and results
are returned.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chordae.api import *  # noqa: F403

    __version__: str
else:
    # Late, since every module of chordae imports this one, in Ray's workers too.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("chordae")
        if name == "__all__" or name in __dir__():
            return getattr(import_module("chordae.api"), name)
        raise AttributeError(f"module 'chordae' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*import_module("chordae.api").__all__, "__version__"]
