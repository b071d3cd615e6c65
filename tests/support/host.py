"""The process-wide settings of a program that calls chordae. It imports nothing that it looks at."""

import gc
import hashlib
import logging
import os
import pickle
import random
import signal
import sys
import warnings


def customise():
    """Settings unlike any that chordae or a library would choose."""
    import matplotlib
    import mlflow
    import numpy as np
    import torch

    os.umask(0o002)
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "true"
    logging.basicConfig(filename=os.devnull, level=logging.INFO, force=True)
    logging.getLogger("dvc.progress").setLevel(logging.DEBUG)
    matplotlib.use("svg")
    matplotlib.rcParams["font.size"] = 23
    mlflow.set_tracking_uri("sqlite:///the-hosts-own.db")
    del os.environ["MLFLOW_TRACKING_URI"]  # which would name chordae's server too
    signal.signal(signal.SIGTERM, lambda *_: None)
    torch.set_num_threads(3)
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(7)


def snapshot():
    os.umask(umask := os.umask(0))
    loggers = {"root": logging.root, **logging.root.manager.loggerDict}
    state = {
        "folder": os.getcwd(),  # noqa: PTH109
        "umask": umask,
        "warnings": list(warnings.filters),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "streams": (sys.stdout, sys.stderr),
        "descriptors": [os.fstat(descriptor)[1:3] for descriptor in range(3)],
        "garbage": gc.get_threshold(),
        "random": random.getstate(),
        "variables": dict(os.environ),
    }
    for name, logger in loggers.items():
        if isinstance(logger, logging.Logger):
            state[f"logger {name}"] = logger.level, list(logger.handlers), logger.propagate, logger.disabled
    if numpy := sys.modules.get("numpy.random"):
        state["numpy"] = hashlib.sha256(pickle.dumps(numpy.get_state())).hexdigest()
    if torch := sys.modules.get("torch"):
        state["torch"] = torch.get_num_threads(), torch.get_rng_state().tolist(), torch.is_grad_enabled()
    if matplotlib := sys.modules.get("matplotlib"):
        state["matplotlib"] = dict(dict.items(matplotlib.rcParams))
    if mlflow := sys.modules.get("mlflow"):
        state["mlflow"] = mlflow.get_tracking_uri(), mlflow.get_registry_uri()
    return state


def changed_since(before):
    now = snapshot()
    return [name for name in before if now[name] != before[name]]
