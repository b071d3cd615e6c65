"""Times each format's reader, beside the plain call of a library, which checks nothing. Times are CPU time.

Words on the command line choose the formats whose names hold one of them.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from recordings.specimens import all_specimens

ROUNDS, SECONDS = 3, 0.3  # the least that is spent on each file


def milliseconds(path: Path, *readers: Callable[[Path], object]) -> list[float]:
    """The best time of each. They take turns, so that they meet the same load."""
    times: list[list[float]] = [[] for _ in readers]
    for read in readers:
        read(path)  # which imports it
    while len(times[0]) < ROUNDS or sum(map(sum, times)) < SECONDS:
        for read, taken in zip(readers, times, strict=True):
            start = time.process_time()
            read(path)
            taken.append(time.process_time() - start)
    return [1000 * min(taken) for taken in times]


if __name__ == "__main__":
    print(f"{'format':40} {'file':10} {'kB':>7} {'chordae, ms':>12} {'plain, ms':>10} {'ratio':>6}")
    for specimen in all_specimens():
        for size, make in (("small", specimen.small), ("realistic", specimen.realistic)):
            if make and any(word in str(specimen) for word in sys.argv[1:] or [""]):
                with tempfile.TemporaryDirectory() as folder:
                    own, plain = milliseconds(make(Path(folder)), specimen.read, specimen.baseline)
                    stored = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1000
                print(
                    f"{specimen!s:40} {size:10} {stored:7,.0f} {own:12.2f} {plain:10.2f} {own / plain:6.2f}"
                )
