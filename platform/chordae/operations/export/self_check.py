"""Runs an export's own script, with only the libraries that it lists, against the registered model."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.model.file_scoring import score_files, with_context
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import SavedModel
from chordae.operations.export.comparison import compare_tables
from chordae.operations.export.requirements import link_libraries
from chordae.operations.prediction_output import side_folder
from chordae.tables.writing import write_table
from chordae.tasks.excluded_rows import UNSCORED_CAUSE


def check_export(
    model: SavedModel,
    export: Path,
    source: Path,
    libraries: Iterable[str],
    tolerances: Mapping[str, float],
    scratch: Path,
) -> dict[str, float]:
    """Raises an InputError unless every table agrees. Returns how many were scored, and how closely."""
    table, folder, _ = manifest_for(source)
    link_libraries(libraries, scratch / "libraries")
    with _script_running(export, source, out := scratch / "scores.csv", scratch / "libraries"):
        scored = score_files(model, table, folder)
        if scored.unscored.all():
            causes = first_few(scored.predictions[UNSCORED_CAUSE].unique(), 2)
            raise InputError(
                f"the export cannot be checked, since the model scores none of the recordings: {causes}. "
                "Give --check some that it scores."
            )
    expected = {out: with_context(scored.predictions, table, model)}
    if beside := side_folder(model.task.side_files, source, table, out, explain=False):
        expected |= {beside / f"{name}.csv": each for name, each in scored.tables.items()}
    largest = 0.0
    for file, rows in expected.items():
        write_table(rows, reference := scratch / "expected.csv")
        found = pd.read_csv(file) if file.exists() else pd.DataFrame()
        largest = max(largest, compare_tables(found, pd.read_csv(reference), tolerances))
    return {"scored": int((~scored.unscored).sum()), "largest_difference": largest}


@contextmanager
def _script_running(export: Path, source: Path, out: Path, libraries: Path) -> Iterator[None]:
    """Beside the block, at whose end it is waited for."""
    # -S leaves out this environment's packages, and -B leaves no bytecode, which would hold paths.
    command = [sys.executable, "-S", "-B", str(export / "score.py"), str(source.absolute()), f"--out={out}"]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    variables["PYTHONPATH"] = str(libraries)
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as script:
        try:
            yield
            errors = script.communicate()[1]
        except BaseException:
            script.kill()
            raise
    if script.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"the exported script failed, so nothing was written. It said: {cause}")
