"""How far a model that computes in bf16 lies from the same model in fp32, which is what an export equals."""

from pathlib import Path

from chordae.model.file_scoring import score_files
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import SavedModel
from chordae.operations.export.comparison import largest_difference
from chordae.tasks.outputs import score_columns


def distance_between(one: SavedModel, other: SavedModel, source: Path) -> float:
    """The largest difference between their scores of a manifest, a folder or a recording."""
    table, folder, _ = manifest_for(source)
    first, second = (score_files(each, table, folder).predictions for each in (one, other))
    columns = score_columns(one.targets)
    return largest_difference(first[columns], second[columns], relative=False)
