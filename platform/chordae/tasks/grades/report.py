"""The report's part on grades together. Each cut is in the binary part."""

from chordae.tasks.classes.report import ClassesReport


class GradesReport(ClassesReport):
    pass
