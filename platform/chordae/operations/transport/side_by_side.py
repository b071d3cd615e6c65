"""The source beside the target, and whose any miscalibration is."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from chordae.evaluation.attribution import NEITHER, TOLERATED_ODDS_RATIO, UNSETTLED, Attribution
from chordae.evaluation.delong import Normal
from chordae.evaluation.recalibration import RAW, REGISTERED
from chordae.operations.transport.analysis import SOURCE, Transport
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.cohort import flow_table
from chordae.report.metric_table import format_metric
from chordae.report.names import CALIBRATIONS

_SUBJECTS = {RAW: "The raw scores", REGISTERED: "The model’s calibrated risks"}


def side_by_side_section(transport: Transport) -> Section:
    blocks: list[Block] = []
    if source := transport.source:
        blocks += [Paragraph(" ".join([f"The source is {source.name}.", *source.notes])), _sites(transport)]
        blocks += (
            [replace(flow_table(source.flow), caption="The source’s cohort flow.")] if source.flow else []
        )
    if transport.attributions:
        blocks.append(_offsets(transport))
    return Section("Source and target", blocks)


def attribution_sentences(transport: Transport) -> Iterator[str]:
    labels: dict[tuple[str, bool, str], list[str]] = {}
    for (label, scale), found in transport.attributions.items():
        if found.owner != NEITHER:
            labels.setdefault((scale, found.target.value < 0, _whose(found)), []).append(label)
    for (scale, too_high, whose), names in sorted(labels.items()):
        direction = "high" if too_high else "low"
        yield f"{_SUBJECTS[scale]} are too {direction} for {text.listing(names)}; {whose}."
    if transport.attributions and not labels:
        yield "No label’s risks are shown to be too high or too low on average."


def attribution_table(transport: Transport) -> pd.DataFrame:
    return pd.DataFrame(
        {"label": label, "calibration": scale, "part": name}
        | {"value": part.value, "lower": part.lower, "upper": part.upper, "belongs_to": found.owner}
        for (label, scale), found in transport.attributions.items()
        for name, part in (("target", found.target), ("model", found.model), ("site", found.site))
        if part
    )


def _whose(found: Attribution) -> str:
    if found.owner != UNSETTLED:
        return f"that belongs to {found.owner}"
    reason = "too few cases" if found.model else "no source to compare with"
    return f"with {reason}, that cannot be laid to the model or to the new site"


def _sites(transport: Transport) -> Table:
    evaluation, rows = transport.evaluation, []
    metrics = ("prevalence", "auroc", "mean_predicted", "cil")
    for group, target in evaluation.leading.items():
        if source := evaluation.results.get(replace(group, split=SOURCE)):
            change = text.number(target.get("auroc").value - source.get("auroc").value, signed=True)
            rows.append([group.label])
            rows += [
                [
                    name,
                    text.count(result.n),
                    *(format_metric(m, result.get(m), marked=False) for m in metrics),
                    last,
                ]
                for name, result, last in (("Source", source, ""), ("Target", target, change))
            ]
    header = ["", "n", "Prevalence", "AUROC", "Mean predicted", "Observed minus predicted", "AUROC change"]
    return Table(header, rows, "The frozen model at both sites, by its raw scores.")


def _offsets(transport: Transport) -> Table:
    def shown(offset: Normal | None) -> str:
        return (
            text.interval(offset.value, offset.lower, offset.upper, 2, signed=True) if offset else text.ABSENT
        )

    rows = []
    for scale in _SUBJECTS:
        own = [
            [label, found.owner, shown(found.target), shown(found.model), shown(found.site)]
            for (label, of), found in transport.attributions.items()
            if of == scale
        ]
        rows += [[CALIBRATIONS[scale]], *own] if own else []
    note = (
        "Each offset is the shift in log odds that would make the mean risk the prevalence: negative where "
        "risks are too high. The model’s part is the offset at the source, and the site’s is the rest, "
        "which includes a change of prevalence. A part counts if its 95% interval excludes 0 and it "
        f"changes the odds by a factor of {TOLERATED_ODDS_RATIO} or more."
    )
    header = ["", "Belongs to", "Offset at the target", "The model’s part", "The site’s part"]
    return Table(header, rows, "Whose miscalibration it is.", note, text_columns=2)
