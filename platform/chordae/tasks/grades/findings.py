"""The results of grades are those of classes, from the lowest."""

from chordae.tasks.classes.findings import ClassesFindings


class GradesFindings(ClassesFindings):
    called = "Grade"
