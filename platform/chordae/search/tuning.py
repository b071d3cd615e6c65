"""Runs trials on Ray Tune, and hands each result to the caller as it arrives."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import ray
from ray import tune

from chordae.cluster import ray_session, require_resources
from chordae.console import progress
from chordae.errors import InputError

# (the trial's id, its settings, what it reported)
OnResult = Callable[[str, dict[str, Any], dict[str, Any]], None]


class _Relay(tune.Callback):
    def __init__(self, on_result: OnResult, advance: Callable[[], None]) -> None:
        self._on_result, self._advance = on_result, advance

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **_: Any
    ) -> None:
        self._on_result(trial.trial_id, trial.config, result)

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._advance()

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for `Tuner.restore`, and a progress bar cannot be pickled.
        return {}


def run_trials(
    description: str,
    trainable: Callable[[dict[str, Any]], None],
    space: dict[str, Any],
    config: tune.TuneConfig,
    count: int,
    threads: int,
    on_result: OnResult,
) -> None:
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"  # parameters may name files by relative paths
    with ray_session(), tempfile.TemporaryDirectory() as scratch, progress(description, count) as advance:
        require_resources({"CPU": threads}, "train.threads")
        resources = {"cpu": threads, "gpu": min(1, ray.cluster_resources().get("GPU", 0))}
        # Through the object store, since the function holds the cohort and Tune limits a function's size.
        stored = tune.with_parameters(_call, function=trainable)
        results = tune.Tuner(
            tune.with_resources(stored, resources),
            param_space=space,
            tune_config=config,
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Relay(on_result, advance)],
                failure_config=tune.FailureConfig(fail_fast=True),
            ),
        ).fit()
    for error in results.errors:
        cause = getattr(error, "cause", None)
        raise cause if isinstance(cause, InputError) else error
    # Tune answers Ctrl-C by returning what it has, which must not pass for a whole search.
    if results.num_terminated < count:
        raise KeyboardInterrupt


def _call(settings: dict[str, Any], function: Callable[[dict[str, Any]], None]) -> None:
    function(settings)
