"""The colours of a palette image (PS3.3 C.7.6.3.1.5 and C.7.9).

Not left to pydicom, which ignores the byte order of a plain table, wraps indices round at the width of an
entry, and takes an indirect segment's offset for a count of entries.
"""

import numpy as np
from pydicom import Dataset

from chordae.recordings.pictures.bit_depth import depth_in_use, eight_bit

_DISCRETE, _LINEAR, _INDIRECT = range(3)


def palette_of(dataset: Dataset) -> np.ndarray:
    """Uint8 (values, 3), from the value 0 on. Higher values take the last colour."""
    entries, first_mapped, bits = (number % 2**16 for number in dataset.RedPaletteColorLookupTableDescriptor)
    tables = np.stack([_table(dataset, name, entries or 2**16, bits) for name in ("Red", "Green", "Blue")], 1)
    # Scanners put 8 bits in either half of a word, whatever the descriptor says.
    return np.pad(eight_bit(tables, depth_in_use([tables])), ((first_mapped, 0), (0, 0)), mode="edge")


def _table(dataset: Dataset, colour: str, entries: int, bits: int) -> np.ndarray:
    plain = dataset.get(f"{colour}PaletteColorLookupTableData")
    content = plain or dataset[f"Segmented{colour}PaletteColorLookupTableData"].value
    order = "<" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">"
    words = np.frombuffer(content, f"{order}u2").astype("<u2")
    if plain:
        table = words if len(words) >= entries else words.view(np.uint8)
    else:
        table = np.array(_expanded(words.view(np.uint8) if bits == 8 else words, entries), np.uint16)
    if len(table) < entries:
        raise ValueError("a palette with fewer entries than it states")
    return table[:entries]


def _expanded(data: np.ndarray, entries: int) -> list[int]:
    """Each segment is its type, its length, and its values, or the byte offset of the segments to repeat."""
    table: list[int] = []

    def append_segment(at: int, *, may_repeat: bool) -> int:
        kind, length = data[at : at + 2].tolist()
        if not length:
            raise ValueError("an empty segment in a palette")
        if kind == _DISCRETE:
            table.extend(data[at + 2 : at + 2 + length].tolist())
            return at + 2 + length
        if kind == _LINEAR:
            table.extend(np.linspace(table[-1], data[at + 2], length + 1)[1:].round().astype(int).tolist())
            return at + 3
        if kind != _INDIRECT or not may_repeat:
            raise ValueError("an unknown segment in a palette")
        end = at + 2 + 4 // data.itemsize
        source = int.from_bytes(data[at + 2 : end].tobytes(), "little") // data.itemsize
        for _ in range(length):
            if len(table) < entries:
                source = append_segment(source, may_repeat=False)
        return end

    at = 0
    while len(table) < entries:
        at = append_segment(at, may_repeat=True)
    return table
