"""The ordinal head."""

from chordae.tasks.classes.loss import ClassesLoss


class GradesLoss(ClassesLoss):
    pass
