"""Every command and its Python function, for each pipeline, on a small input and a large one.

The patients are synthetic, and new in each run. Networks are cut down, to show the work around them.
To end in minutes, it times the rows that all pipelines have in common, and the slowest large cells, with the
first pipeline alone. It also leaves out each function that only runs its command's code in a child process.
`--full` leaves out nothing.
"""

import argparse
import json
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from command_table.calls import COMMANDS, Call, cpu_seconds, works_in_a_child
from command_table.inputs import TABLES_ARE_LARGER, Inputs
from command_table.rows import BATCHES_ARE_SMALLER, ROWS, UNTIMED, Row, keep
from shared.small_study import PIPELINES, usual_patients
from shared.versions import earlier_version

SMALL = 60

Times = dict[str, dict[str, list[float]]]  # seconds at each size, by row and pipeline


def sizes_for(pipeline: str, options: argparse.Namespace) -> list[int]:
    return sorted(options.patients or [SMALL, 10 * (usual_patients(pipeline) if options.full else SMALL)])


def forms_of(row: Row, options: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    """Each one's title, and whether it is the command."""
    case = f", {row.case}" * bool(row.case)
    if row.name in COMMANDS:
        yield f"`chordae {' '.join(COMMANDS[row.name])}`{case}", True
    if options.full or not works_in_a_child(row.name):
        yield f"`{row.name}()`{case}", False


def seconds_of(row: Row, inputs: Inputs, is_command: bool, options: argparse.Namespace) -> float:
    clock = cpu_seconds if options.cpu else time.perf_counter
    if not (is_command or works_in_a_child(row.name)) and inputs == inputs.smallest:
        row.prepare(inputs).as_function()  # a program imports each library once, and not in each call
    call = row.prepare(inputs)
    seconds = (Call.as_command if is_command else Call.as_function)(call, clock)
    keep(row.prepare, inputs, call)
    shutil.rmtree(inputs.root / "scratch", ignore_errors=True)
    return seconds


def measure(root: Path, options: argparse.Namespace) -> Times:
    times: Times = {}
    for pipeline in options.pipelines:
        sizes, in_full = sizes_for(pipeline, options), options.full or pipeline == options.pipelines[0]
        inputs = [Inputs(root, pipeline, patients, sizes[0], options.seed) for patients in sizes]
        for row in ROWS:
            if row.name in options.commands and row.applies_to(pipeline) and (in_full or not row.is_common):
                chosen = inputs if row.has_size and (in_full or not row.is_slow) else inputs[:1]
                for title, is_command in forms_of(row, options):
                    seconds = [seconds_of(row, each, is_command, options) for each in chosen]
                    times.setdefault(title, {})[pipeline] = seconds
                    print(f"{pipeline}: {title}: {cell(seconds)}", file=sys.stderr, flush=True)
    return times


def cell(seconds: list[float]) -> str:
    figures = " → ".join(f"{each:.{2 if each < 1 else 1 if each < 100 else 0}f}" for each in seconds)
    return figures + (f" (×{seconds[-1] / seconds[0]:.1f})" if len(seconds) > 1 and seconds[0] else "")


def print_table(times: Times, earlier: dict[str, Times], options: argparse.Namespace) -> None:
    patients = {
        each: " → ".join(f"{size:,}" for size in sizes_for(each, options)) for each in options.pipelines
    }
    lines = [["", *(f"`{each}`" for each in options.pipelines)], ["Patients", *patients.values()]]
    for title in times:
        for name, found in {title: times, **earlier}.items():
            lines.append([name, *(cell(found[title].get(each, [])) for each in options.pipelines)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"{'CPU seconds' if options.cpu else 'Seconds'}, and their growth. The seed is {options.seed}.")
    print(f"Tables and logs have {TABLES_ARE_LARGER} times the patients.", end=" ")
    print(f"`predict` scores one in {BATCHES_ARE_SMALLER}.\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    for reason in dict.fromkeys(UNTIMED.values()):
        names = [" ".join(COMMANDS[name]) for name, each in UNTIMED.items() if each == reason]
        print(f"\nNot timed: {', '.join(names)}: {reason}.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(dict.fromkeys(row.name for row in ROWS))
    parser.add_argument("--pipelines", nargs="+", default=sorted(PIPELINES), choices=PIPELINES)
    parser.add_argument("--commands", nargs="+", default=names, choices=names, metavar="FUNCTION")
    parser.add_argument("--patients", nargs="+", type=int, help=f"default: {SMALL} and {10 * SMALL}")
    parser.add_argument("--full", action="store_true", help="every cell, up to ten times a demo's patients")
    parser.add_argument("--earlier", action="store_true", help="also time the commit of shared/versions.py")
    parser.add_argument("--cpu", action="store_true", help="count CPU seconds, for a machine that is busy")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--keep", type=Path, help="keep the inputs and workspaces here, for the same --seed")
    parser.add_argument("--json", type=Path, help="also write the times here")
    return parser.parse_args()


def main() -> None:
    options, earlier = parse_options(), {}
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).absolute()
        times = measure(root / str(options.seed), options)
        if options.earlier:
            with earlier_version() as version:  # this very script, with its own workspaces
                same = [each for each in sys.argv[1:] if each != "--earlier"]
                file, folder = Path(scratch, "times.json"), root / version.name
                version.python(
                    __file__, *same, f"--seed={options.seed}", f"--keep={folder}", f"--json={file}"
                )
                earlier = {f"at {version.name}": json.loads(file.read_text())}
    if options.json:
        options.json.write_text(json.dumps(times))
    print_table(times, earlier, options)


if __name__ == "__main__":
    main()
