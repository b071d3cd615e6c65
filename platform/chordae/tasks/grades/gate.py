"""The gate for grades."""

from chordae.tasks.classes.gate import ClassesGate


class GradesGate(ClassesGate):
    pass
