"""Commands that make and run a study."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from chordae.core.console import complain, noise_to, say
from chordae.core.errors import BusyError
from chordae.core.workspace import Workspace


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    pipeline: Annotated[str, typer.Option(help="The method, such as lung-mil. The study takes its name.")],
    dataset: Annotated[
        str,
        typer.Option(help="The layout of --data: manifest, or a data set such as covid-blues or mimic-iv."),
    ] = "manifest",
    data: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="A manifest or a data set, here or under s3://. Synthetic if left out."
        ),
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="A column to predict. May be repeated.")] = None,
    preset: Annotated[str, typer.Option(help="small, for two CPU cores, or paper.")] = "small",
    in_place: Annotated[
        bool,
        typer.Option("--in-place", help="Track hashes and copy nothing, as for any data set over 5 GiB."),
    ] = False,
) -> None:
    """Make a git and DVC workspace with one study."""
    from chordae.study.workspace.creation import create_workspace

    account = create_workspace(folder, pipeline, dataset, data, label or [], preset, in_place=in_place)
    say(f"Made the study {pipeline}{'' if data else ', on a synthetic cohort'}. See params.yaml.")
    say("\n".join(account))
    say(f"Next: cd {shlex.quote(str(folder))} && chordae run")


def run(
    study: Annotated[str | None, typer.Argument(help="One study. All of them if left out.")] = None,
) -> None:
    """Bring studies up to date with `dvc repro`, register them, and summarise."""
    from chordae.core.params_file import read_params
    from chordae.study.loading import load_study
    from chordae.study.publishing import check_histories, publish
    from chordae.study.reproduction import reproduce
    from chordae.study.workspace.summary import summarise
    from chordae.tracking.decisions.locks import run_lock

    workspace = Workspace.find()
    names = [study] if study else list(read_params(workspace.params))
    studies = [load_study(workspace.params, name) for name in names]
    try:
        with run_lock(workspace):
            with noise_to(workspace.log("history")):
                check_histories(workspace, names)
            if status := reproduce(workspace, studies):
                raise typer.Exit(status)
            for each in studies:
                with noise_to(workspace.log(f"{each.name}/reconcile")):
                    publication = publish(workspace, each)
                say(summarise(workspace, each, publication))
    except BusyError as error:
        complain(f"error: {error}")
        raise typer.Exit(os.EX_TEMPFAIL) from None


def stage(name: str, study: str) -> None:
    """Run one stage, as dvc.yaml does."""
    from chordae.study.stages.running import run_stage

    run_stage(Workspace.find(), name, study)


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="A port on 127.0.0.1.")] = 5000) -> None:
    """Open this workspace's runs and models in MLflow."""
    from chordae.tracking.ui import serve_ui

    serve_ui(port)
