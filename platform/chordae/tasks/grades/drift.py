"""Drift of grades."""

from chordae.tasks.classes.drift import ClassesDrift


class GradesDrift(ClassesDrift):
    pass
