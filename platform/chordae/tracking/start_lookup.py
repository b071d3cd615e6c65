"""From the name in `train.start_from` to its weights, and whom they learnt from."""

import json
from dataclasses import replace
from pathlib import Path

from chordae.cohort.lineage import Lineage
from chordae.cohort.patient_sets import PatientSet
from chordae.core.environment import working_in
from chordae.core.errors import InputError
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace
from chordae.model.model_json import read_description, require_intact
from chordae.model.pinned_start import INHERITED, OTHER_SITE, SUPERVISED, PinnedStart, encoder_in
from chordae.tracking.lookup import is_version, run_tags
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.pinning import Pinned

_ENCODER = "registry:"
_DESCRIPTIONS = ("model.json", "encoder.json")


def find_start(name: str) -> PinnedStart:
    start = _find(name.removesuffix(OTHER_SITE))
    return replace(start, lineage=start.lineage.without_identifiers()) if name.endswith(OTHER_SITE) else start


def find_encoder_lineage(name: str) -> Lineage:
    """Of a `registry:` encoder that a model reads. One that saw no label flatters no development score."""
    provenance = ModelProvenance.of(name.removeprefix(_ENCODER).partition("#")[0])
    if not (provenance.ledger() and provenance.ancestors()):  # another workspace's, on the same server
        provenance = replace(provenance, results=None)
    start = _encoder_of(provenance, provenance.title)
    saw_labels = (start.path / SUPERVISED).exists() or (provenance.folder / "model.json").exists()
    return start.lineage if saw_labels else replace(start.lineage, by_fold={})


def _find(name: str) -> PinnedStart:
    if (path := Path(name).expanduser()).exists():
        return _at(path)
    place, _, reference = name.replace("models:/", "").rpartition(":")
    if f"{place}:" == _ENCODER:
        return _registered_encoder(reference)
    if not is_version(reference):
        raise InputError(
            f"there is no file or folder {name}. A version is NAME@ALIAS or NAME/VERSION, after any FOLDER: "
            "of another workspace."
        )
    return _elsewhere(Path(place).expanduser(), reference) if place else _registered(reference)


def _at(path: Path) -> PinnedStart:
    if path.name == "weights.safetensors" and any(path.with_name(f).exists() for f in _DESCRIPTIONS):
        path = path.parent  # which knows more than the file does
    if path.is_file():
        title = f"the checkpoint {path.name}"
        return PinnedStart(title, path, Lineage(unknown=frozenset([title])))
    if PinnedStart.is_saved_in(path):
        return PinnedStart.load(path)
    if (path / "dvc.yaml").is_file():
        study, *others = read_params(path / "params.yaml")
        if others:
            raise InputError(f"{path} has several studies. Name one, as {path}:{study}@champion.")
        return _elsewhere(path, f"{study}@champion")
    if not (path / "model.json").exists() and (encoder := encoder_in(path)):
        return PinnedStart("an unregistered encoder", encoder, _of_encoder(encoder))
    require_intact(path, read_description(path))
    return _whole_model(ModelProvenance.of(str(path)), "an unregistered model")


def _elsewhere(workspace: Path, reference: str) -> PinnedStart:
    if not workspace.is_dir():
        raise InputError(f"there is no workspace {workspace}.")
    with working_in(workspace.resolve()):
        start = _registered(reference, f" of the workspace {(root := Workspace.find().root).name}")
    return replace(start, made_with=start.made_with and f"{root}:{start.made_with}")


def _registered(reference: str, where: str = "") -> PinnedStart:
    provenance = ModelProvenance.of(Pinned.of(reference).reference)
    if (provenance.folder / "model.json").exists():
        return _whole_model(provenance, provenance.title + where)
    study, version = str(provenance.name).removesuffix("-encoder"), run_tags(provenance.title).get("version")
    return replace(
        _encoder_of(provenance, provenance.title + where), made_with=version and f"{study}/{version}"
    )


def _registered_encoder(name: str) -> PinnedStart:
    reference, _, pin = name.partition("#")
    provenance = ModelProvenance.of(Pinned.of(reference).reference)
    start = _encoder_of(provenance, provenance.title)
    if pin and pin.lower() != (identity := start.encoder_identity):
        raise InputError(f"the encoder of {reference} has another hash, {identity}.")
    return start


def _whole_model(provenance: ModelProvenance, title: str) -> PinnedStart:
    title += " (synthetic)" * read_description(provenance.folder)["synthetic"]
    folds = json.loads((provenance.folder / "ensemble.json").read_bytes())["folds"]
    lineage = _lineage(provenance, title, folds)
    if (encoder := provenance.folder / "encoder").is_dir():
        lineage |= Lineage(_of_encoder(encoder).everyone)
    return PinnedStart(title, provenance.folder, lineage, private=_ledger_files(provenance))


def _encoder_of(provenance: ModelProvenance, title: str) -> PinnedStart:
    if not (encoder := encoder_in(provenance.folder)):
        raise InputError(f"{title} has no encoder.")
    lineage = _of_encoder(encoder)
    if (provenance.folder / "model.json").exists():  # frozen there, so only an earlier study trained it
        earlier = provenance.ancestors() if lineage.everyone.digests else None
        lineage = Lineage(lineage.everyone) | earlier if earlier else lineage
    elif provenance.results:  # it is the first member's, and the ledger tells that one's fold apart
        lineage = Lineage(lineage.everyone) | _lineage(provenance, title, [0])
    return PinnedStart(f"the encoder of {title}", encoder, lineage, private=_ledger_files(provenance))


def _ledger_files(provenance: ModelProvenance) -> tuple[Path, ...]:
    """Whoever cannot read these must not read a copy."""
    return tuple(provenance.results.parent.glob("*/ledger.json")) if provenance.results else ()


def _of_encoder(folder: Path) -> Lineage:
    seen = PatientSet(digests=frozenset(json.loads((folder / "encoder.json").read_bytes())["trained_on"]))
    unlisted = ["what a fine-tuned encoder started from"] * (folder / INHERITED).exists()
    return Lineage(seen, {0: seen}, frozenset(unlisted))


def _lineage(provenance: ModelProvenance, title: str, folds: list[int]) -> Lineage:
    if provenance.results is None:  # imported, copied, or reached from outside its workspace
        return Lineage(unknown=frozenset([title]))
    ledger, ancestors = provenance.ledger(), provenance.ancestors()
    if ledger is None or ancestors is None:
        raise InputError(
            f"the record of whom {title} learnt from is not in the workspace, nor in its DVC remote. Run "
            "`dvc pull` there. If another workspace made it, name that one, as FOLDER:NAME/VERSION."
        )
    return Lineage.of_ledger(ledger, set(folds)) | ancestors
