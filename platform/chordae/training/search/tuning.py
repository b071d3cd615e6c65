"""Runs trials on Ray Tune, and hands each result to the caller as it arrives."""

import signal
import tempfile
from collections.abc import Callable
from typing import Any

import ray
from ray import tune

from chordae.cluster.capacity import (
    cpus_for,
    gpus_or_default,
    possible_nodes,
    requiring_capacity,
    workers_that_fit,
)
from chordae.cluster.installation import Installation, driver_installation, require_same_installation
from chordae.cluster.session import ray_session
from chordae.cluster.task_files import TaskFiles
from chordae.cluster.worker_loss import WorkerLostError
from chordae.core.console import progress
from chordae.core.errors import ClusterError, InputError
from chordae.training.search.resources import TrialResources
from chordae.training.weight_files import weights_for

Report = dict[str, Any]
# (a trial's settings, all that it reported)
OnEnd = Callable[[dict[str, Any], list[Report]], None]
_WAITING = {"memory": 2.0**20}  # Tune wants a trial to reserve something


class _Relay(tune.Callback):
    def __init__(self, on_end: OnEnd, on_report: OnEnd | None, advance: Callable[[], None]) -> None:
        self._on_end, self._on_report, self._advance = on_end, on_report, advance
        self._reports: dict[str, list[Report]] = {}

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: Report, **_: Any
    ) -> None:
        self._reports.setdefault(trial.trial_id, []).append(result["report"])
        if self._on_report:
            self._on_report(trial.config, self._reports[trial.trial_id])

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._on_end(trial.config, self._reports.pop(trial.trial_id))
        self._advance()

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for `Tuner.restore`, and a progress bar cannot be pickled.
        return {}


def report(figures: Report) -> None:
    """Also apart from the dozens of entries that Tune adds."""
    tune.report(figures | {"report": figures})


def run_trials(
    description: str,
    trainable: Callable[[dict[str, Any]], None],
    space: dict[str, Any],
    config: tune.TuneConfig,
    count: int,
    resources: TrialResources,
    on_end: OnEnd,
    on_report: OnEnd | None = None,
) -> None:
    on_interrupt = signal.getsignal(signal.SIGINT)
    with ray_session(), tempfile.TemporaryDirectory() as scratch, progress(description, count) as advance:
        each = {"CPU": cpus_for(resources.threads), "GPU": gpus_or_default(resources.gpus)}
        if resources.workers:  # the trial's own process only waits, so nothing else would limit them
            fitting = int(workers_that_fit(each, possible_nodes()) // resources.workers)
            config.max_concurrent_trials = max(1, min(fitting, config.max_concurrent_trials or fitting))
        # Through the object store, since the function holds the cohort and Tune limits a function's size.
        stored = tune.with_parameters(
            _call, function=trainable, weights=weights_for(resources.models), drivers=driver_installation()
        )
        reserved = tune.PlacementGroupFactory([_WAITING if resources.workers else each])
        tuner = tune.Tuner(
            tune.with_resources(stored, reserved),
            param_space=space,
            tune_config=config,
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Relay(on_end, on_report, advance)],
                failure_config=tune.FailureConfig(fail_fast=True),
            ),
        )
        with requiring_capacity(each, resources.workers or 1, "train.workers, train.threads and search.gpus"):
            try:
                results = tuner.fit()
            finally:
                signal.signal(signal.SIGINT, on_interrupt)
            for error in results.errors:
                raise _cause_of(error)
            # Tune answers Ctrl-C by returning what it has, which must not pass for a whole search.
            if results.num_terminated < count:
                raise KeyboardInterrupt


def _cause_of(error: Exception) -> Exception:
    if isinstance(cause := getattr(error, "cause", None), InputError | ClusterError | OSError):
        return cause
    if isinstance(error, ray.exceptions.RayTaskError):
        return error
    return WorkerLostError(f"a trial's worker keeps dying: {str(error).strip().splitlines()[0]}")


def _call(
    settings: dict[str, Any],
    function: Callable[[dict[str, Any]], None],
    weights: TaskFiles,
    drivers: Installation,
) -> None:
    require_same_installation(drivers)
    with weights.as_working_folder():
        function(settings)
