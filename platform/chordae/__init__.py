"""MLOps for clinical models on ultrasound and ECG.

    study = chordae.init("lungs", pipeline="lung-mil", data="manifest.csv", label="tb")
    study.run().metrics
    chordae.load("lung-mil@champion", workspace="lungs").predict("new-videos")

Every command has a function, whose arguments have the names of the command's options. A table is a path or a
DataFrame, whose relative paths start from the current folder. `workspace` is a folder in the workspace, and
by default the current one. Progress and warnings are printed, and results are returned.
"""

from typing import TYPE_CHECKING

from chordae.core.errors import BusyError, ClusterError, InputError, StageError

if TYPE_CHECKING:
    from chordae.api.evaluation import compare, evaluate
    from chordae.api.jobs import job_fetch, job_follow, job_run, job_status, job_stop, submit
    from chordae.api.life_cycle import backup, promote, restore, retrain, rollback, sync
    from chordae.api.manifests import link, manifest, validate
    from chordae.api.models import Model, import_, load, predict, serve
    from chordae.api.monitoring import drift, transport
    from chordae.api.recordings import Recording, inspect, read
    from chordae.api.results import Comparison, Drift, Evaluation, Report, StudyResult, Transport
    from chordae.api.store import store_list, store_prune, store_verify
    from chordae.api.studies import Study, init, open, run, source, stage, ui

    __version__: str
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        globals()[name] = import_module("chordae.api.exports").exported(name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])


__all__ = [
    "BusyError",
    "ClusterError",
    "Comparison",
    "Drift",
    "Evaluation",
    "InputError",
    "Model",
    "Recording",
    "Report",
    "StageError",
    "Study",
    "StudyResult",
    "Transport",
    "backup",
    "compare",
    "drift",
    "evaluate",
    "import_",
    "init",
    "inspect",
    "job_fetch",
    "job_follow",
    "job_run",
    "job_status",
    "job_stop",
    "link",
    "load",
    "manifest",
    "open",
    "predict",
    "promote",
    "read",
    "restore",
    "retrain",
    "rollback",
    "run",
    "serve",
    "source",
    "stage",
    "store_list",
    "store_prune",
    "store_verify",
    "submit",
    "sync",
    "transport",
    "ui",
    "validate",
]
