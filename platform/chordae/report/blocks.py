"""What a report is made of. All text is plain: the renderer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells are formatted text (see `formatting`).

    A row of one cell is a heading. In any other short row, the last cell is a remark that fills the rest.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    note: str = ""
    text_columns: int = 1  # leading columns set flush left; the rest are figures, set flush right


@dataclass(frozen=True, eq=False)
class Chart:
    """`draw` fills an empty figure. The renderer supplies the house style and the synthetic label."""

    draw: Callable[["Figure"], None]
    caption: str
    height: float = 3.2  # inches; every chart is as wide as the page, 8 inches


Block = Paragraph | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
