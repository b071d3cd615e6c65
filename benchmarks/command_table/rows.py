"""What is timed. Each row is named after its function in `chordae`, and prepares one call of it."""

import shutil
import socket
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from chordae.pipeline import find_pipeline
from chordae.study.workspace.presets import commented_yaml
from command_table.calls import Call
from command_table.inputs import Inputs
from shared.small_study import shorten

_ON_A_CLUSTER = ("submit", "job_run", "job_status", "job_follow", "job_stop", "job_fetch")
UNTIMED = dict.fromkeys(_ON_A_CLUSTER, "they need a cluster, and `make test-cluster` runs them")
BATCHES_ARE_SMALLER = 10  # `predict` scores this many times fewer patients than a cohort has

Prepare = Callable[[Inputs], Call]


@dataclass(frozen=True)
class Row:
    name: str
    case: str  # among several rows of one function
    prepare: Prepare
    has_size: bool
    is_common: bool  # no pipeline's own code has much part in it
    is_slow: bool  # at the large size

    def applies_to(self, pipeline: str) -> bool:
        return self.name != "import_" or find_pipeline(pipeline).importer is not None


ROWS: list[Row] = []


def row(
    *, has_size: bool = True, is_common: bool = False, is_slow: bool = False
) -> Callable[[Prepare], Prepare]:
    """A function `NAME__SOME_CASE` is one more row of `chordae.NAME`."""

    def register(prepare: Prepare) -> Prepare:
        name, _, case = prepare.__name__.partition("__")
        ROWS.append(Row(name, case.replace("_", " "), prepare, has_size, is_common, is_slow))
        return prepare

    return register


def keep(prepare: Prepare, inputs: Inputs, done: Call) -> None:
    """A copy that a call has worked in is the next one's start, so that no study is trained twice."""
    if done.folder.is_relative_to(inputs.root / "scratch") and not _left_by(prepare, inputs).exists():
        done.folder.rename(_left_by(prepare, inputs))


def after(prepare: Prepare, inputs: Inputs) -> Path:
    """The folder that this row's call leaves."""
    if not _left_by(prepare, inputs).exists():
        (call := prepare(inputs)).as_command()
        keep(prepare, inputs, call)
    return _left_by(prepare, inputs)


def _left_by(prepare: Prepare, inputs: Inputs) -> Path:
    return inputs.folder / f"after-{prepare.__name__}"


def _copy(workspace: Path, inputs: Inputs) -> Path:
    return shutil.copytree(workspace, inputs.scratch() / "workspace", symlinks=True)


def _change(workspace: Path, inputs: Inputs, changes: dict[str, dict]) -> None:
    studies = commented_yaml().load(params := workspace / "params.yaml")
    for section, values in changes.items():
        studies[inputs.pipeline][section].update(values)
    commented_yaml().dump(studies, params)


def _with_model(name: str, inputs: Inputs, *arguments: object, **options: object) -> Call:
    """In the one trained workspace that all sizes share."""
    return Call(name, after(run, inputs.smallest), (f"{inputs.pipeline}@champion", *arguments), options)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@row()
def manifest(inputs: Inputs) -> Call:
    rows, folder = pd.read_csv(inputs.cohort / "manifest.csv").drop_duplicates("path"), inputs.scratch()
    names = rows["path"].str.rpartition("/")[2]
    rows[["patient_id", *inputs.label.values()]].assign(file=names).to_csv(folder / "labels.csv", index=False)
    return Call(
        "manifest", folder, (inputs.cohort,), {"labels": "labels.csv", "on": "file", "out": "out.csv"}
    )


@row(is_common=True)
def link(inputs: Inputs) -> Call:
    rows, folder = pd.read_csv(inputs.smallest.cohort / "manifest.csv"), inputs.scratch()
    rows = inputs.many(rows[["patient_id", "path"]]).assign(acquired_at="2024-01-01")
    rows.to_csv(folder / "dated.csv", index=False)
    labels = rows[["patient_id"]].drop_duplicates().assign(day="2024-02-01", finding=1)
    labels.to_csv(folder / "labels.csv", index=False)
    return Call("link", folder, ("dated.csv",), {"labels": "labels.csv", "date": "day", "out": "out.csv"})


@row()
def inspect(inputs: Inputs) -> Call:
    return Call("inspect", inputs.scratch(), (inputs.recording,), {"masked": True, "png": "out.png"})


@row()
def read(inputs: Inputs) -> Call:
    return Call("read", inputs.folder, (inputs.recording,))


@row()
def validate(inputs: Inputs) -> Call:
    return Call("validate", inputs.folder, (inputs.cohort / "manifest.csv",), inputs.label)


@row()
def init(inputs: Inputs) -> Call:
    options = {"pipeline": inputs.pipeline, "data": inputs.cohort / "manifest.csv", "split": "held-out"}
    return Call("init", inputs.scratch(), (".",), options | inputs.label)


@row(is_common=True)
def source(inputs: Inputs) -> Call:
    made = init(inputs)
    replace(made, options=made.options | {"in_place": True}).as_command()
    return Call("source", made.folder, (inputs.pipeline, inputs.cohort))


@row(is_slow=True)
def run(inputs: Inputs) -> Call:
    workspace, demo = _copy(after(init, inputs), inputs), inputs.demo
    demo["data"] |= {"dataset": "manifest", "max_unreadable": 0.2}  # every synthetic ECG cohort has some
    demo["evaluate"].pop("readers", None)
    _change(workspace, inputs, demo)
    shorten(workspace / "params.yaml", inputs.pipeline)
    return Call("run", workspace)


@row(is_common=True)
def run__with_nothing_to_do(inputs: Inputs) -> Call:
    call = Call("run", after(run, inputs))
    call.as_command()  # DVC hashes the files of a workspace that has moved
    return call


@row(is_common=True)
def stage(inputs: Inputs) -> Call:
    return Call("stage", _copy(after(run, inputs), inputs), ("split", inputs.pipeline))


@row(has_size=False, is_common=True)
def open(inputs: Inputs) -> Call:
    return Call("open", after(run, inputs))


@row(has_size=False)
def load(inputs: Inputs) -> Call:
    return _with_model("load", inputs)


@row()
def predict(inputs: Inputs) -> Call:
    rows, folder = pd.read_csv(inputs.unseen_manifest, dtype=str), inputs.scratch()
    rows = rows[rows["patient_id"].isin(rows["patient_id"].unique()[::-BATCHES_ARE_SMALLER])]
    paths = {name: f"{inputs.unseen_manifest.parent}/" + rows[name] for name in rows.filter(regex="path$")}
    rows.assign(**paths).to_csv(batch := folder / "batch.csv", index=False)
    return _with_model("predict", inputs, batch, out=folder / "out.csv", other_site=True)


@row(has_size=False)
def serve(inputs: Inputs) -> Call:
    return _with_model("serve", inputs, port=_free_port())


@row()
def evaluate(inputs: Inputs) -> Call:
    return Call(
        "evaluate", inputs.scratch(), (inputs.predictions(after(run, inputs.smallest)),), {"out": "out"}
    )


@row(is_common=True)
def compare(inputs: Inputs) -> Call:
    tables = tuple(inputs.predictions(after(run, inputs.smallest), noise) for noise in (0, 1))
    return Call("compare", inputs.scratch(), tables, {"out": "out"})


@row(is_slow=True)
def transport(inputs: Inputs) -> Call:
    return _with_model("transport", inputs, data=inputs.unseen_manifest, out=inputs.scratch())


@row(is_slow=True)
def drift(inputs: Inputs) -> Call:
    return _with_model("drift", inputs, data=inputs.unseen_manifest, out=inputs.scratch(), other_site=True)


def _scored(inputs: Inputs) -> Call:
    call = _with_model("predict", inputs, inputs.unseen_manifest, out="out.csv", other_site=True)
    return replace(call, folder=_copy(call.folder, inputs))


def _logged(inputs: Inputs) -> Path:
    return inputs.with_long_log(after(_scored, inputs.smallest))


@row(is_common=True)
def drift__of_the_log(inputs: Inputs) -> Call:
    return Call("drift", _logged(inputs), (f"{inputs.pipeline}@champion",), {"out": inputs.scratch()})


@row(is_common=True)
def backup(inputs: Inputs) -> Call:
    return Call("backup", _copy(_logged(inputs), inputs), ("backup.zip",))


@row(is_common=True)
def restore(inputs: Inputs) -> Call:
    return Call(
        "restore", _copy(after(run, inputs.smallest), inputs), (after(backup, inputs) / "backup.zip",)
    )


@row(has_size=False)
def export(inputs: Inputs) -> Call:
    return _with_model("export", inputs, out=inputs.scratch())


@row(has_size=False, is_common=True)
def import_(inputs: Inputs) -> Call:
    import torch

    from chordae_pipelines.ecg_shd.constants import TRAINING_PREVALENCE
    from chordae_pipelines.ecg_shd.model import EchoNextMini
    from chordae_pipelines.ecg_shd.released import RELEASED

    shape = len(TRAINING_PREVALENCE), len(RELEASED.tabular), RELEASED.width, RELEASED.blocks, RELEASED.dropout
    workspace = _copy(after(run, inputs), inputs)
    torch.save(EchoNextMini(*shape).state_dict(), checkpoint := workspace / "weights.pt")
    return Call("import_", workspace, (checkpoint,), {"pipeline": inputs.pipeline, "name": "released"})


@row(is_common=True)
def retrain(inputs: Inputs) -> Call:
    workspace = _copy(after(run, inputs), inputs)
    shutil.rmtree(data := workspace / "data" / inputs.pipeline)
    shutil.copytree(inputs.grown_cohort, data)
    _change(workspace, inputs, {"split": {"gate_share": 0.9}, "gate": {"min_patients": 10, "approval": True}})
    return Call("retrain", workspace)


@row(is_common=True)
def promote(inputs: Inputs) -> Call:
    workspace = _copy(after(retrain, inputs), inputs)
    _change(workspace, inputs, {"gate": {"seed": 1}})  # so that the gate looks again
    return Call("promote", workspace, (f"{inputs.pipeline}/2",))


def _overridden(inputs: Inputs) -> Call:
    workspace = _copy(after(retrain, inputs), inputs)
    return Call("promote", workspace, (f"{inputs.pipeline}/2",), {"override": True, "reason": "timing"})


@row(has_size=False, is_common=True)
def rollback(inputs: Inputs) -> Call:
    return Call("rollback", _copy(after(_overridden, inputs), inputs), (), {"reason": "timing"})


@row(has_size=False, is_common=True)
def sync(inputs: Inputs) -> Call:
    return Call("sync", after(run, inputs))


@row(has_size=False, is_common=True)
def ui(inputs: Inputs) -> Call:
    return Call("ui", after(run, inputs), (), {"port": _free_port()})


@row(is_common=True)
def store_list(inputs: Inputs) -> Call:
    return Call("store_list", after(run, inputs))


@row(is_common=True)
def store_verify(inputs: Inputs) -> Call:
    return Call("store_verify", after(run, inputs))


@row(is_common=True)
def store_prune(inputs: Inputs) -> Call:
    return Call("store_prune", after(run, inputs))
