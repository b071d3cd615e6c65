"""Where predictions are written, and what is said of them: for `predict`, and for an exported model."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from chordae.core.console import say
from chordae.core.errors import InputError, first_few
from chordae.model.saved import SavedModel
from chordae.report.formatting import count
from chordae.tables.table import Table
from chordae.tables.writing import write_table
from chordae.tasks.excluded_rows import UNSCORED_CAUSE
from chordae.tasks.scores import EXAMINATIONS, SideFiles


def side_folder(
    files: SideFiles, source: Path | Table, table: Table, out: Path | None, *, explain: bool
) -> Path | None:
    """Where the files are always written, `out` may be their folder, and then holds the table too."""
    if explain and not out:
        raise InputError("explanations are files: give --out, beside which they go.")
    if out and isinstance(source, Path) and out.exists() and out.samefile(table.path):
        raise InputError(f"{out} is the input. Give --out another name.")
    if not out or (files.always and not out.suffix):
        return out
    return out.with_name(f"{out.stem}-{files.suffix}") if explain or files.always else None


def write_tables(
    predictions: pd.DataFrame,
    others: Mapping[str, pd.DataFrame],
    out: Path | None,
    beside: Path | None,
    draft: Path | None,
) -> None:
    """`draft` is to become the folder `beside`."""
    if out:
        write_table(predictions, draft / f"{EXAMINATIONS}.csv" if draft and beside == out else out)
    if draft:
        for name, other in others.items():
            write_table(other, draft / f"{name}.csv")


def summary_of(
    notes: list[str],
    predictions: pd.DataFrame,
    out: Path | None,
    model: SavedModel,
    tell: Callable[[str], None] = say,
) -> list[str]:
    causes = predictions[UNSCORED_CAUSE]
    done, why = (
        predictions[causes.isna()],
        f"The column {UNSCORED_CAUSE}{f' of {out}' if out else ''} says why.",
    )
    if done.empty:
        for note in notes:
            tell(note)
        raise InputError(f"nothing could be scored: {first_few(causes)}." + f" {why}" * bool(out))
    examinations, patients = count(len(done), model.data.unit), count(done["patient_id"].nunique(), "patient")
    summary = f"Scored {examinations} of {patients}{f' into {out}' if out else ''}."
    unscored = f"warning: {count(causes.count(), model.data.unit)} could not be scored. {why}"
    summary += " The model was trained on synthetic data." * model.synthetic
    return [*notes, summary, *[unscored] * bool(causes.count())]


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """It appears whole or not at all, and never mixes one model's explanations with another's.

    Unlike `atomic_folder`, it replaces nothing, and a failure leaves no pictures of patients behind.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists. Remove it, or give --out another name.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}.") from error
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
