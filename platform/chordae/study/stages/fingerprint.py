"""Always runs, and first: DVC cannot see installed code, and bad parameters must stop before outputs go."""

from chordae.core.files import write_json
from chordae.core.hashing import file_hash, folder_hash
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.stages.catalogue import PARSED, stage_fingerprints
from chordae.study.stages.start_pinning import pin_starts
from chordae.study.workspace.dvc_tracking import require_tracked


def run(context: Context, *, follow_own_alias: bool = False) -> None:
    require_tracked(context.workspace, context.study.name)
    if in_place := context.workspace.inventory(context.study.name).exists():
        from chordae.study.workspace.inventory import verify_inventory  # late, since it is slow to import

        verify_inventory(context.workspace, context.study.name)
    # Before the fingerprints, so that an edit between the two stops the run too.
    files = {recipe.model.network_file for recipe in context.study.all_candidates()}
    networks = {str(path): path.is_file() and file_hash(path) for path in sorted(filter(None, files))}
    fingerprints = stage_fingerprints(context.study, context.workspace)
    if context.definitions:
        fingerprints["ingest"]["definitions"] = file_hash(context.definitions)
    elif shipped := context.study.pipeline.definitions.get(context.study.data.dataset):
        fingerprints["ingest"]["shipped definitions"] = file_hash(shipped)
    if in_place and context.readers:  # elsewhere the stage depends on the folder that holds them
        fingerprints["evaluate"]["readers"] = file_hash(context.readers)
    # A backbone's weights are read in training, and no key of the store covers them.
    weights = _weight_hashes(context.study)
    for stage in ("tune", "train"):
        fingerprints[stage] |= {f"weights {index}": digest for index, digest in enumerate(weights)}
    # DVC sees only the text of params.yaml, and another release may read that text otherwise.
    searched = repr((context.study.fixed, context.study.space))
    fingerprints["tune"][PARSED] = searched
    fingerprints["train"][PARSED] = searched + repr(context.study.variants)
    fingerprints["predict"]["pipeline format"] = str(context.study.pipeline.format)
    # Drift's reference allows for every trial, and another search may well choose the same one.
    fingerprints["predict"]["search"] = repr((context.study.search, context.study.open_dimensions))
    with context.output("code") as out:
        pins = pin_starts(context, out, follow_own_alias=follow_own_alias)
        for stage, fingerprint in fingerprints.items():
            write_json(out / f"{stage}.json", fingerprint | pins.get(stage, {}))
        write_json(out / "weights.json", weights)
        write_json(out / "networks.json", networks)
        # The section is optional, so dvc.yaml cannot name it; and most of `model` does not affect it.
        write_json(
            out / "pretexts.json", {name: repr(recipe) for name, recipe in context.study.pretexts().items()}
        )


def _weight_hashes(study: Study) -> list[str]:
    """A path that is not there is left for `prepare` to explain."""
    paths = dict.fromkeys(recipe.model.weight_files for recipe in study.all_candidates())
    return [(folder_hash if path.is_dir() else file_hash)(path) for path in paths if path and path.exists()]
