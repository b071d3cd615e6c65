"""lung-mil as a user's own pipeline, which tells the tests what it does and stops where they ask."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from chordae.core.parts import Part
from chordae_pipelines import lung_mil

pipeline = replace(
    lung_mil.pipeline, representation=Part("probed_parts:FEATURES"), method=Part("probed_parts:Method")
)


@dataclass(frozen=True)
class Probe:
    folder: Path

    def events(self, kind):
        """The host and the detail of each."""
        log = self.folder / "events"
        lines = map(str.split, log.read_text().split("\n")[:-1] if log.exists() else ())
        return [(host, detail) for own, host, detail in lines if own == kind]

    def hosts(self, kind):
        return {host for host, _ in self.events(kind)}

    def distinct(self, kind):
        return len({detail for _, detail in self.events(kind)})

    def repeated(self, kind):
        return len(self.events(kind)) - self.distinct(kind)

    def note(self, kind, detail):
        with (self.folder / "events").open("a") as log:
            log.write(f"{kind} {os.uname().nodename} {detail}\n")
        while any(self.distinct(kind) >= int(hold.suffix[1:]) for hold in self.folder.glob(f"{kind}.*")):
            time.sleep(0.2)

    def hold(self, kind=None, count=None):
        """Whoever reaches so many distinct events waits. Any earlier hold is lifted."""
        earlier = list(self.folder.glob("*.*"))
        if kind:
            (self.folder / f"{kind}.{count}").touch()
        for hold in earlier:
            hold.unlink()

    def reset(self):
        self.hold()
        (self.folder / "events").unlink(missing_ok=True)


# Its name is not spelt out, or the log would count as this pipeline's data, and rerun its stages.
PROBE = Probe(Path(__file__).with_suffix(""))
