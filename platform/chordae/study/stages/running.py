"""Runs one stage, with the libraries' noise in its log."""

import signal
import time
import traceback
from contextlib import suppress
from importlib import import_module

from chordae.core.console import noise_to, say
from chordae.core.device import check_device
from chordae.core.disk import naming_a_full_disk
from chordae.core.errors import ClusterError, InputError, StageError
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.study.stages.input_guard import inputs_unchanged
from chordae.tracking.failed_runs import recording_failure


def run_stage(workspace: Workspace, stage: str, study: str) -> None:
    log, started = workspace.log(f"{study}/{stage}"), time.monotonic()
    check_device()
    on_interrupt = signal.getsignal(signal.SIGINT)
    with inputs_unchanged(workspace, study, stage), noise_to(log):
        context = Context(workspace, load_study(workspace.params, study))
        try:
            with naming_a_full_disk(), recording_failure(workspace, study, stage):
                outcome = import_module(f"chordae.study.stages.{stage}").run(context)
        except InputError:
            raise
        except SystemExit:
            # Ray Train answers Ctrl-C with status 0, and DVC would record the old output as the new one.
            raise KeyboardInterrupt from None
        except Exception as error:
            with suppress(OSError):  # the disk may be full
                traceback.print_exc()
            last_line = traceback.format_exception_only(error)[-1].strip().splitlines()[-1]
            cause = error if isinstance(error, ClusterError | OSError) else last_line
            raise StageError(f"{stage} failed: {cause}\nThe traceback is in {log}") from None
        finally:
            signal.signal(signal.SIGINT, on_interrupt)  # Ray Train leaves its own handler behind
    if outcome:
        say(f"{study} {stage:<10} {time.monotonic() - started:4.0f} s  {outcome}")
