"""Plots are read back as a person reads them: each mark against the labels of the ticks."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from chordae.evaluation.estimate import Estimate
from chordae.report.charts import Forest, forest_chart
from chordae.report.page import svg
from chordae.report.plots.parts import ACROSS, Axis, Box, Dots, Line, Panel, Plot
from chordae.report.plots.scale import Scale, round_grid


def parsed(plot, synthetic=False):
    return ElementTree.fromstring(re.sub(r' xmlns="[^"]*"', "", svg(plot, synthetic)))


def panels_of(root):
    return root.findall("g/g")


def number(label):
    return float(label.replace("−", "-").replace(",", ""))


def reader(panel, anchor, coordinate, offset=0.0):
    """From a place on the page to a value, by the first and last tick."""
    labels = [each for each in panel.findall(f"text[@text-anchor='{anchor}']") if each.text[-1].isdigit()]
    (a, first), (b, last) = (
        (float(e.get(coordinate)) - offset, number(e.text)) for e in labels[:: len(labels) - 1]
    )
    return lambda place: first + (np.asarray(place) - a) * (last - first) / (b - a)


def stretches(path):
    return [
        np.array([each.split() for each in part.split("L")], float) for part in path.get("d").split("M")[1:]
    ]


def centres(panel):
    dots = panel.findall("g/g/rect")
    return np.array([[float(e.get(at)) + float(e.get("width")) / 2 for at in "xy"] for e in dots])


@pytest.mark.parametrize(("centre", "spread"), [(0.8, 0.01), (0, 1e-7), (-55, 10), (3e6, 1e6), (1000, 0.002)])
def test_marks_lie_at_their_values(centre, spread):
    x, y = np.random.default_rng(0).normal(centre, spread, (2, 9))
    panels = [
        Panel("", [Line(x, y, dots=3)], Axis("x"), Axis("y")),
        Panel("", [Line(y, -x, dots=3)], Axis(), Axis()),
    ]
    for panel, expected in zip(panels_of(parsed(Plot(panels, "", 3))), [(x, y), (y, -x)], strict=True):
        across, up = reader(panel, "middle", "x"), reader(panel, "end", "y", offset=3.06)
        for places in (*stretches(panel.find("g/path")), centres(panel)):
            np.testing.assert_allclose([across(places[:, 0]), up(places[:, 1])], expected, 0, spread / 500)


def test_each_interval_of_a_forest_is_beside_its_name():
    estimates = [Estimate(0.7, 0.6, 0.9), Estimate(), Estimate(0.5), Estimate(0.8, 0.75, 0.85)]
    names = ["first", "withheld", "bare", "<last\x07>"]
    (panel,) = panels_of(parsed(forest_chart(names, [Forest("AUROC", estimates, 0.72)], "")))
    across = reader(panel, "middle", "x")
    levels = {each.text: float(each.get("y")) - 3.06 for each in panel.findall("text[@text-anchor='end']")}
    (reference,), intervals = map(stretches, panel.findall("g/path"))
    assert sorted(levels, key=levels.get) == [*names[:3], "<last >"]
    assert across(reference[:, 0]) == pytest.approx(0.72, abs=1e-3)
    np.testing.assert_allclose(across(np.array(intervals)[..., 0]), [[0.6, 0.9], [0.75, 0.85]], atol=1e-3)
    assert [each[0, 1] for each in intervals] == pytest.approx([levels["first"], levels["<last >"]], abs=0.02)
    assert across(centres(panel)[:, 0]) == pytest.approx([0.7, 0.5, 0.8], abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[], [np.nan], [0.0], [5, 5], [0.3, 0.1 + 0.2], [1, np.inf]])
def test_values_without_a_range_still_give_a_plot(values):
    marks = [Line(values, values), Dots(values, values), Box(ACROSS, (np.nan, 1)), Line(ACROSS, np.nan)]
    drawn = svg(Plot([Panel("", marks, Axis(), Axis())], "", 3), synthetic=True)
    assert "SYNTHETIC DATA" in drawn
    assert not re.search("nan|inf", drawn)


def test_a_missing_point_breaks_its_line():
    (panel,) = panels_of(
        parsed(Plot([Panel("", [Line(range(5), [1, 2, np.nan, 4, 5])], Axis(), Axis())], "", 3))
    )
    assert list(map(len, stretches(panel.find("g/path")))) == [2, 2]


def test_ticks_are_round_and_say_where_they_are():
    rng = np.random.default_rng(0)
    for _ in range(300):
        low = rng.normal() * 10.0 ** rng.integers(-4, 7)
        high, intervals = low + abs(low) * 10 ** rng.uniform(-4, 1), int(rng.integers(3, 10))
        ticks = Scale.of(Axis(limits=(low, high), intervals=intervals), []).ticks
        assert 2 <= len(ticks) <= intervals + 1
        assert low <= min(ticks) < max(ticks) <= high
        assert list(map(number, ticks.values())) == pytest.approx(list(ticks), rel=0, abs=(high - low) * 1e-6)
        grid = round_grid(np.array([low, high]), 80)
        assert grid[0] <= low < grid[1] < grid[-2] < high <= grid[-1]


def test_a_long_legend_wraps_and_stays_on_the_page():
    lines = [Line([0, 1], [0, k], name=f"a variant with a long name, no. {k}") for k in range(6)]
    names = parsed(Plot([Panel("", lines, Axis(), Axis())] * 2, "", 3)).findall("g/text")
    assert [each.text for each in names] == [line.name for line in lines]
    assert len({each.get("y") for each in names}) > 1
    assert all(0 < float(each.get("x")) < 576 - 150 for each in names)
