"""What a search raises: the goal of the model's one task, or else the mean skill of all its labels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chordae.tasks.scores import Scores
from chordae.tasks.task import Target


class Goal(NamedTuple):
    name: str  # a search raises this figure of the curves...
    tie_break: str  # ...and then lowers this one
    title: str


MEAN_SKILL = Goal("development_skill", "development_shortfall", "mean skill")


def task_goals(targets: Sequence[Target]) -> list[Goal]:
    """Each one once, in an order that does not depend on the targets'."""
    return sorted({Goal(part.goal, part.tie_break, part.goal_title) for part in map(Scores.of, targets)})


def is_mixed(targets: Sequence[Target]) -> bool:
    """Binary labels and classes are not, since AUROC judges both."""
    return len(task_goals(targets)) > 1


def search_goal(targets: Sequence[Target]) -> Goal:
    return MEAN_SKILL if is_mixed(targets) else task_goals(targets)[0]


def skill_figures(targets: Sequence[Target], figures: Mapping[str, float]) -> dict[str, float]:
    """From each task's `figures`. A skill is 0 by chance and 1 if perfect, and each label counts alike."""
    skills = sorted(
        (figures[part.goal] - part.chance) / (1 - part.chance) for part in map(Scores.of, targets)
    )
    return {MEAN_SKILL.name: float(np.mean(skills)), MEAN_SKILL.tie_break: 1 - skills[0]}
