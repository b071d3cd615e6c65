"""The report's section on how well ejection fractions and volumes agree with the reference."""

import pandas as pd
from matplotlib.figure import Figure

from chordae.evaluation.bland_altman import Agreement, agreement
from chordae.evaluation.names import MAIN
from chordae.evaluation.resampling import patient_codes
from chordae.report import formatting as text
from chordae.report.blocks import Block, Chart, Paragraph, Section, Table
from chordae.report.style import MUTED, PALETTE, panels
from chordae_pipelines.echo_seg.measurement.cardiac_function import BIPLANE, PLAUSIBLE_FRACTIONS

FRACTION = "ef_percent"
MEASURES = {
    FRACTION: "Ejection fraction, points",
    "edv_ml": "End-diastolic volume, ml",
    "esv_ml": "End-systolic volume, ml",
}
_FEWEST_PATIENTS = 3
_GRID = 2.5  # points or ml; a plot is rounded to it, so that it holds no patient's own measurement
_HEADER = ["", "n", "Implausible", "Bias", "Lower limit", "Upper limit", "Mean absolute error", "r"]
_NOTE = (
    "Both sides are by Simpson’s method of discs: the reference from the labelled ED and ES masks, and "
    "the model from its own masks and, in a video, its own choice of frames. Intervals are t intervals "
    f"by patient. An ejection fraction outside {PLAUSIBLE_FRACTIONS[0]}% to {PLAUSIBLE_FRACTIONS[1]}% is "
    "implausible, and counts in every figure. Figures “where measured” omit failures, and so flatter."
)


def function_section(examinations: pd.DataFrame) -> Section:
    title, referenced = "Cardiac function", examinations.dropna(subset=f"reference_{FRACTION}")
    alike = referenced["method"] == referenced["reference_method"]
    lost_a_view = ~alike & (referenced["empty_frames"] > 0) & (referenced["method"] != BIPLANE)
    failed = lost_a_view | (alike & referenced[FRACTION].isna())
    compared = referenced.assign(failed=failed)[alike | failed]
    rows: list[list[str]] = []
    drawn: dict[str, tuple[pd.Series, pd.Series, Agreement]] = {}
    for measure, name in MEASURES.items():
        measure_rows = []
        for variant, cases in compared.dropna(subset=f"reference_{measure}").groupby("variant", sort=False):
            # An unlabelled view without a spacing leaves no volume, through no fault of the model.
            measured = cases[~cases["failed"]].dropna(subset=measure)
            if failures := int(cases["failed"].sum()):
                reason = f"No figures: an empty mask left {text.count(failures, 'examination')} unmeasured"
                measure_rows.append([variant, text.count(len(measured) + failures), reason])
            if measured["patient_id"].nunique() >= _FEWEST_PATIENTS:
                pair = measured[measure], measured[f"reference_{measure}"]
                found = agreement(
                    pair[0].to_numpy(), pair[1].to_numpy(), patient_codes(measured["patient_id"])
                )
                suffix = ", where measured" * bool(failures)
                measure_rows.append([f"{variant}{suffix}", *_cells(measured, found)])
                drawn |= {f"{name}{suffix}": (*pair, found)} if variant == MAIN else {}
        rows += [[name], *measure_rows] if measure_rows else []
    unlike = [
        Paragraph(
            f"Left out for {variant}: {text.count(count, 'examination')} whose labelled views are not the "
            "ones that a model measures."
        )
        for variant, count in referenced[~alike & ~failed].groupby("variant").size().items()
    ]
    if not rows:
        reason = "Fewer than three test patients have ED and ES frames labelled in an apical view."
        return Section(title, [Paragraph(reason), *unlike])
    plots: list[Block] = [_bland_altman(drawn)] if drawn else []
    return Section(title, [*plots, Table(_HEADER, rows, "Agreement on the test split.", _NOTE), *unlike])


def _cells(measured: pd.DataFrame, found: Agreement) -> list[str]:
    lines = (found.bias, found.lower_limit, found.upper_limit)
    return [
        text.count(len(measured)),
        text.count(int(measured["implausible_ef"].sum())),
        *(text.estimate(each, 1, signed=True, marked=False) for each in lines),
        text.number(found.mean_absolute_error, 1),
        text.number(found.correlation, 2),
    ]


def _bland_altman(drawn: dict[str, tuple[pd.Series, pd.Series, Agreement]]) -> Chart:
    def draw(figure: Figure) -> None:
        for axes, (measured, reference, found) in zip(
            panels(figure, list(drawn)), drawn.values(), strict=True
        ):
            points = pd.DataFrame({"mean": (measured + reference) / 2, "difference": measured - reference})
            cells = ((points / _GRID).round() * _GRID).value_counts().sort_index().reset_index()
            areas = cells["count"] * min(9, 90 / cells["count"].max())
            axes.scatter(cells["mean"], cells["difference"], areas, PALETTE[0], alpha=0.6, linewidths=0)
            for line, style in ((found.bias, "-"), (found.lower_limit, "--"), (found.upper_limit, "--")):
                axes.axhline(line.value, color=PALETTE[1], linewidth=1, linestyle=style)
            axes.axhline(0, color=MUTED, linewidth=0.5)
            axes.set_xlabel("Mean of the two")
        figure.axes[0].set_ylabel("Model minus reference")

    caption = (
        "Bland–Altman plots for main on the test split, with the bias and the 95% limits of agreement. "
        f"Points are rounded to {_GRID:g}, and their area counts examinations."
    )
    return Chart(draw, caption, 2.8)
