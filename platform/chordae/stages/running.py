"""Runs one stage, with the libraries' noise in its log."""

import gc
import time
import traceback
from importlib import import_module

from chordae.console import complain, noise_to, say
from chordae.errors import InputError
from chordae.params.loading import load_study
from chordae.stages.context import Context
from chordae.workspace.layout import Workspace


def run_stage(workspace: Workspace, stage: str, study: str) -> None:
    # Imports make millions of lasting objects, which the default threshold scans over and over.
    gc.set_threshold(100_000)
    context = Context(workspace, load_study(workspace.params, study))
    log, started = workspace.log(f"{study}/{stage}"), time.monotonic()
    with noise_to(log):
        try:
            outcome = import_module(f"chordae.stages.{stage}").run(context)
        except InputError:
            raise
        except Exception as error:
            traceback.print_exc()
            last_line = traceback.format_exception_only(error)[-1].strip().splitlines()[-1]
            complain(f"error: {stage} failed: {last_line}\nThe traceback is in {log}")
            raise SystemExit(1) from None
    if outcome:
        say(f"{study} {stage:<10} {time.monotonic() - started:4.0f} s  {outcome}")
