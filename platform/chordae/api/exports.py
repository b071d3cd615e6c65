"""Imports each name of `chordae` on its first use, so that `import chordae` is instant."""

from contextlib import nullcontext
from importlib import import_module

from chordae.core.environment import owns_process

_MODULES = {
    "evaluation": ("compare", "evaluate"),
    "jobs": ("job_fetch", "job_follow", "job_run", "job_status", "job_stop", "submit"),
    "life_cycle": ("backup", "promote", "restore", "retrain", "rollback", "sync"),
    "manifests": ("link", "manifest", "validate"),
    "models": ("Model", "import_", "load", "predict", "serve"),
    "monitoring": ("drift", "transport"),
    "recordings": ("Recording", "inspect", "read"),
    "results": ("Comparison", "Drift", "Evaluation", "Report", "StudyResult", "Transport"),
    "store": ("store_list", "store_prune", "store_verify"),
    "studies": ("Study", "init", "open", "run", "source", "stage", "ui"),
}


def exported(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("chordae")
    for module, names in _MODULES.items():
        if name in names:
            from chordae.api.host import host_preserved

            with nullcontext() if owns_process() else host_preserved():  # imports add warning filters
                return getattr(import_module(f"chordae.api.{module}"), name)
    raise AttributeError(f"module 'chordae' has no attribute {name!r}")
