"""What lung-mil adds to the report: the paper's Tables II and IV, and the clinical selection."""

from chordae.report import formatting as text
from chordae.report.blocks import Section, Table
from chordae.study.findings import Findings
from chordae.tables.reading import read_table
from chordae.tasks.scores import Scores
from chordae_pipelines.lung_mil.report_benchmark import benchmark_section


def sections(findings: Findings) -> list[Section]:
    targets = findings.study.data.targets
    by_label = [
        benchmark_section(findings, Scores.of(each), f": {each.name}" * (len(targets) > 1))
        for each in targets
    ]
    return [*by_label, _selection_section(findings)]


def _selection_section(findings: Findings) -> Section:
    title, path = "Clinical variables", findings.tables / "selection.csv"
    if not path.exists():
        return Section(title, [])
    table = read_table(path)
    shares = table.frame.assign(share=table.numbers("share")).pivot(
        index="variable", columns="variant", values="share"
    )
    chosen = shares[shares.sum(axis=1) > 0].sort_values(list(shares), ascending=False)
    rows = [[name, *(text.percent(share, 0) for share in kept)] for name, kept in chosen.iterrows()]
    caption = "How often greedy selection kept each variable, over the development folds."
    note = "Each fold selects on its own training patients. A variable that was never kept is not shown."
    return Section(title, [Table(["Variable", *shares], rows, caption, note)])
