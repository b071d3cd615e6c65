"""The stages in order, and the code that each one can run."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path

from chordae.core.code_hashing.cache import until_code_changes
from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.core.parts import Part
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.tasks.task import TASKS, Task

STAGES = (
    "synthesise",
    "ingest",
    "validate",
    "split",
    "prepare",
    "pretrain",
    "tune",
    "train",
    "predict",
    "evaluate",
    "register",
)
PARSED = "parsed parameters"  # an entry of a fingerprint
# What training never runs, whatever attributes it names. The store's keys stand for the representation.
_NOT_IN_TRAINING = {"representation", "sections", "decision", "evaluate", "gate"}
_UNUSED = {"pretrain": _NOT_IN_TRAINING | {"method"}, "tune": _NOT_IN_TRAINING, "train": _NOT_IN_TRAINING}


def stage_fingerprints(study: Study, workspace: Workspace) -> dict[str, dict[str, str]]:
    return until_code_changes(
        workspace.state / "fingerprints" / f"{study.name}.json",
        repr([study, study.data.targets]),
        lambda: {stage: stage_code(stage, study).fingerprint for stage in STAGES},
    )


def stage_code(stage: str, study: Study) -> CodeDependencies:
    """What its `run` reaches, with the parts of the study, the pipeline and the tasks that it uses."""
    by_attribute = vars(study) | vars(study.pipeline)
    by_attribute["datasets"] = study.pipeline.datasets.get(study.data.dataset)
    networks = (recipe.model.custom_network for recipe in study.all_candidates())
    by_attribute["method"] = [study.pipeline.method, *map(Part, dict.fromkeys(filter(None, networks)))]
    given = [f"{each.__module__}:{each.__name__}" for each in (Context, Workspace, Study)]
    # Which other tasks there are changes nothing.
    reach = CodeDependencies(
        [f"chordae.study.stages.{stage}:run", *given], ignored=["chordae.tasks.task:TASKS"]
    )
    while True:
        before, named = len(reach.definitions), reach.attributes - _UNUSED.get(stage, set())
        reach.add(_references([value for name, value in by_attribute.items() if name in named]))
        reach.add(_task_parts(reach, {target.kind for target in study.data.targets}))
        if len(reach.definitions) == before:
            return reach


def _references(value: object) -> Iterator[str]:
    if isinstance(value, Part):
        yield value.reference
    elif isinstance(value, list | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _references(each)
    elif type(value).__module__ != "builtins" and not isinstance(value, Path):
        yield f"{type(value).__module__}:{type(value).__name__}"


def _task_parts(reach: CodeDependencies, kinds: set[str]) -> list[str]:
    """Code that reaches `Loss` can run the `loss` of the study's tasks, and of any task that those name."""
    folders = tuple(f"{TASKS[kind].module}." for kind in kinds)
    named = (each.syntax().strings for each in reach.definitions if each.module.name.startswith(folders))
    if others := (TASKS.keys() & set().union(*named)) - kinds:
        return _task_parts(reach, kinds | others)
    declared = [
        each.members["field"].syntax().strings for each in reach.definitions if "field" in each.members
    ]
    used = [each.name for each in fields(Task) if {each.name} in declared]
    return list(_references([getattr(TASKS[kind].load(), name) for kind in sorted(kinds) for name in used]))
