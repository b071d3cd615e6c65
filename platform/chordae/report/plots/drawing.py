"""Writes a plot as SVG."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from chordae.report import style
from chordae.report.plots.layout import KEY, PAD, PAGE, POINTS, TEXT, TICK, Frame, frames, legend_rows
from chordae.report.plots.parts import Box, Dots, Line, Mark, Plot

_MIDDLE = 0.36 * style.FONT_SIZE  # how far the middle of a digit lies above its baseline


def plot_svg(plot: Plot, synthetic: bool) -> str:
    height, legend = plot.height * POINTS, legend_rows(plot.panels)
    size = {"width": f"{PAGE:g}pt", "height": f"{height:g}pt", "viewBox": f"0 0 {PAGE:g} {height:g}"}
    root = Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    _add(root, "rect", width=PAGE, height=height, fill="white")
    font = {"font_family": f"{style.FONTS}, sans-serif", "font_size": style.FONT_SIZE}
    page = _add(root, "g", fill=style.MUTED, stroke_linejoin="round", **font)
    for row, entries in enumerate(legend, 1):
        for start, line in entries:
            _key(page, line, start, row * TEXT - PAD)
    top = len(legend) * TEXT + 2 * PAD * bool(legend)
    for position, frame in enumerate(frames(plot, top, height - synthetic * style.STRIP * POINTS)):
        group, title = _add(page, "g"), style.panel_title(frame.panel.title, len(plot.panels))
        _text(group, title, frame.left, frame.top - 6, fill=style.INK, font_size=9, font_weight="bold")
        _horizontal_axis(group, frame)
        _vertical_axis(group, frame)
        _marks(group, frame, f"panel-{position}")
    if synthetic:
        stamp = {"fill": style.SYNTHETIC, "font_weight": "bold", "text_anchor": "end"}
        _text(page, style.SYNTHETIC_LABEL, PAGE - 1, height - PAD, **stamp)
    return tostring(root, "unicode")


def _key(parent: Element, line: Line, start: float, level: float) -> None:
    _line(parent, line, np.array([[start, start + KEY]]), np.array([[level, level]]))
    if line.dots:
        _add(parent, "circle", cx=start + KEY / 2, cy=level, r=line.dots / 2, fill=line.colour)
    _text(parent, line.name, start + KEY + 2 * PAD, level + _MIDDLE, fill=style.INK)


def _horizontal_axis(parent: Element, frame: Frame) -> None:
    axis, bottom = frame.panel.x, frame.top + frame.height
    _rule(parent, (frame.left, frame.left + frame.width), (bottom, bottom))
    for value, label in frame.x.ticks.items():
        x = float(frame.across(value))
        if axis.grid:
            _rule(parent, (x, x), (frame.top, bottom), style.RULE)
        _rule(parent, (x, x), (bottom, bottom + TICK))
        _text(parent, label, x, bottom + TICK + PAD + 2 * _MIDDLE, text_anchor="middle")
    if axis.label:
        _text(parent, axis.label, frame.left + frame.width / 2, bottom + 2 * TEXT, text_anchor="middle")


def _vertical_axis(parent: Element, frame: Frame) -> None:
    axis, left = frame.panel.y, frame.left
    if not axis.names:
        _rule(parent, (left, left), (frame.top, frame.top + frame.height))
    for value, label in frame.y.ticks.items():
        y = float(frame.down(value))
        if axis.grid:
            _rule(parent, (left, left + frame.width), (y, y), style.RULE, 0.25 if axis.names else 0.5)
        if not axis.names:
            _rule(parent, (left - TICK, left), (y, y))
        if frame.shows_y:
            _text(parent, label, left - PAD - TICK * (not axis.names), y + _MIDDLE, text_anchor="end")
    if axis.label:
        x, y = left - frame.gutter + 2 * _MIDDLE, frame.top + frame.height / 2
        _text(parent, axis.label, -y, x, text_anchor="middle", transform="rotate(-90)")


def _marks(parent: Element, frame: Frame, name: str) -> None:
    bounds = {"x": frame.left, "y": frame.top, "width": frame.width, "height": frame.height}
    _add(_add(parent, "clipPath", id=name), "rect", **bounds)
    clipped = _add(parent, "g", clip_path=f"url(#{name})")
    for mark in sorted(frame.panel.marks, key=lambda mark: mark.on_top):
        _mark(clipped, frame, mark)


def _mark(parent: Element, frame: Frame, mark: Mark) -> None:
    points = mark.points
    x, y = frame.across(points[0]), frame.down(points[1])
    match mark:
        case Line():
            _line(parent, mark, x, y)
            if mark.dots:
                _mark(parent, frame, Dots(mark.x, mark.y, mark.colour, opacity=mark.opacity, size=mark.dots))
        case Dots():
            group = _add(parent, "g", fill=mark.colour, fill_opacity=mark.opacity)
            dots = np.array(np.broadcast_arrays(x, y, np.asarray(mark.size) / 2))
            for cx, cy, r in dots[:, np.isfinite(points).all(axis=0)].T.tolist():
                _add(group, "rect", x=cx - r, y=cy - r, width=2 * r, height=2 * r, rx=0 if mark.square else r)
        case Box() if not np.isnan(points).any():
            bounds = {"x": x.min(), "y": y.min(), "width": np.ptp(x), "height": np.ptp(y)}
            _add(parent, "rect", fill=mark.colour, fill_opacity=mark.opacity, **bounds)


def _line(parent: Element, line: Line, x: np.ndarray, y: np.ndarray) -> None:
    """`x` and `y` are (stretches, points), in points."""
    known = ~np.isnan(x + y)
    joined = np.zeros_like(known)
    joined[:, 1:] = known[:, :-1]
    moves = zip(joined[known].tolist(), x[known].tolist(), y[known].tolist(), strict=True)
    path = "".join(f"{'L' if joins else 'M'}{across:.2f} {down:.2f}" for joins, across, down in moves)
    dashes = {"stroke_dasharray": f"{3.7 * line.width:g} {1.6 * line.width:g}"} if line.dashed else {}
    stroke = {"stroke": line.colour, "stroke_width": line.width, "stroke_opacity": line.opacity}
    _add(parent, "path", d=path, fill="none", **stroke, **dashes)


def _rule(
    parent: Element,
    x: tuple[float, float],
    y: tuple[float, float],
    colour: str = style.MUTED,
    width: float = 0.6,
) -> None:
    _add(parent, "line", x1=x[0], x2=x[1], y1=y[0], y2=y[1], stroke=colour, stroke_width=width)


def _text(parent: Element, words: str, x: float, y: float, **attributes: object) -> None:
    _add(parent, "text", x=x, y=y, **attributes).text = style.printable(words)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    written = {
        name.replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, written)
