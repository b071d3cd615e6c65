"""Cuts and mutates a file of each format many times. It exits with 1 if any reader shows a fault."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from recordings.damage import damage
from recordings.specimens import all_specimens

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="of the formats' names")
    parser.add_argument("--count", type=int, default=300, help="of cuts, and of mutations, for each file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--causes", action="store_true", help="also count what became of the files")
    options, files, faults = parser.parse_args(), 0, 0
    for specimen in all_specimens():
        if any(word in str(specimen) for word in options.words):
            with tempfile.TemporaryDirectory() as folder:
                found = damage(specimen, Path(folder), options.count, options.seed)
            files, faults = files + found.outcomes.total(), faults + len(found.faults)
            most = f"at most {1000 * found.seconds:5.0f} ms and {found.megabytes:3.0f} MB"
            print(f"{specimen!s:40} {found.outcomes.total():5} files, {most}, {len(found.faults)} faults")
            causes = [f"{count} {cause}" for cause, count in found.outcomes.most_common()] * options.causes
            print("".join(f"    {line}\n" for line in causes + found.faults[:5]), end="", flush=True)
    print(f"{files:,} files, {faults} faults")
    sys.exit(bool(faults))
