"""Times an export's script against `chordae predict`, on one ECG, from start to exit. Times are CPU time."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "tests" / "released" / "0.1.0"
MODEL, ECG = RELEASED / "models" / "ecg-shd", RELEASED / "recordings" / "ecg-shd"
CHORDAE, ROUNDS = Path(sys.executable).with_name("chordae"), 2


def seconds(folder: str, *command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


with tempfile.TemporaryDirectory() as scratch:
    print(f"chordae export: {seconds(scratch, CHORDAE, 'export', MODEL, '--out', 'export'):.1f} s")
    commands = {
        "score.py": (sys.executable, "export/score.py"),
        "chordae predict": (CHORDAE, "predict", MODEL),
    }
    for name, command in commands.items():
        best = min(seconds(scratch, *command, ECG, "--out", "scores.csv") for _ in range(ROUNDS))
        print(f"{name}: {best:.1f} s")
