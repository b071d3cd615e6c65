"""The Python interface, which `chordae` exports, and from whose signatures the commands are made.

Its modules import a library only inside a function, so that `chordae --help` is quick.
"""

from chordae.api.evaluation import compare, evaluate
from chordae.api.jobs import job_fetch, job_follow, job_run, job_status, job_stop, submit
from chordae.api.life_cycle import backup, promote, restore, retrain, rollback, sync
from chordae.api.manifests import link, manifest, validate
from chordae.api.models import Model, export, import_, load, predict, serve
from chordae.api.monitoring import drift, transport
from chordae.api.recordings import Recording, inspect, read
from chordae.api.results import Comparison, Drift, Evaluation, Report, StudyResult, Transport
from chordae.api.store import store_list, store_prune, store_verify
from chordae.api.studies import Study, init, open, run, source, stage, ui
from chordae.core.errors import BusyError, ClusterError, InputError, StageError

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
    "export",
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
