"""Cuts and mutates a specimen, reads each copy in a child process, and says what went wrong."""

import io
import logging
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from chordae.recordings.files import files_of
from chordae.recordings.recording import UnreadableRecordingError

MOST_SECONDS, MOST_MEGABYTES = 5, 400  # of CPU time for one file, and of memory beyond that at the start
_IDLE_SECONDS = 120
# A cut is damage. It is never a limit, or a variant that is not supported.
_CAUSE_OF_A_CUT = re.compile(r"truncated|damaged|malformed|cut |fewer|missing|incomplete|checksum|empty")
_TELLING_BYTES = 1024  # a file that is cut before this may not show its format
_EXTREMES = (bytes(4), b"\xff" * 4, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\x20\0", b"\0\x20", b"-1")


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    outcomes: Counter = field(default_factory=Counter)
    seconds: float = 0  # the most for one file
    megabytes: float = 0


def damaged_copies(content, count, rng):
    """`count` that are cut and as many that are mutated, each with its description."""
    for length in [len(content) - 1, len(content) // 2, *rng.integers(len(content), size=count - 2)]:
        yield f"cut to {length} bytes", content[:length]
    for _ in range(count):
        # Half fall in the header, which holds the lengths and the counts.
        at = int(rng.integers(min(len(content), 512) if rng.random() < 0.5 else len(content)))
        size = int(rng.integers(1, 9))
        number = re.compile(rb"\d+").search(content, at) or re.match(b"", content)
        start, end, new = [
            (at, at + 1, bytes([content[at] ^ 1 << size - 1])),
            (at, at + size, rng.bytes(size)),
            (at, at + len(extreme := _EXTREMES[rng.integers(len(_EXTREMES))]), extreme),
            (at, at + 64 * size, bytes(64 * size)),
            (at, at + size**3, b""),
            (at, at, rng.bytes(size)),
            (*number.span(), [b"0", b"8000", b"9" * 11, b"1e999", b"nan"][size % 5]),
        ][rng.integers(7)]
        yield f"bytes {start}:{end} replaced by {new[:11]!r}", content[:start] + new + content[end:]


def damage(specimen, folder, count, seed=0):
    path = specimen.small(folder)
    sound = specimen.read(path)  # which also imports the reader, once
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_read_copies, args=(specimen, path, sound, count, seed, sender))
    child.start()
    sender.close()
    message = "the start"
    try:
        while not isinstance(message, Findings) and receiver.poll(_IDLE_SECONDS):
            message = receiver.recv()
    except EOFError:
        pass
    child.kill()
    child.join()
    if isinstance(message, Findings):
        return message
    ending = "hung" if -child.exitcode in (signal.SIGPROF, signal.SIGKILL) else f"ended with {child.exitcode}"
    return Findings([f"{message}: the process {ending}"])


def _read_copies(specimen, path, sound, count, seed, sender):
    findings, rng, usual = Findings(), np.random.default_rng(seed), _peak_megabytes()
    printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115, since the process ends with it
    for descriptor in (1, 2):
        os.dup2(printed.fileno(), descriptor)
    # As outside pytest, which would take these in.
    sys.stdout = sys.stderr = io.TextIOWrapper(printed, write_through=True)
    logging.root.handlers.clear()
    for file in files_of(path):
        content = file.read_bytes()
        for description, copy in damaged_copies(content, count, rng):
            sender.send(trial := f"{file.name}, {description}")
            file.write_bytes(copy)
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # whose signal ends the process
            start, before, noise = time.process_time(), findings.megabytes, printed.tell()
            with warnings.catch_warnings(record=True) as warned:
                outcome, fault = _outcome(specimen, path, sound, len(copy) if "cut" in description else None)
            findings.outcomes[outcome] += 1
            findings.seconds = max(findings.seconds, time.process_time() - start)
            findings.megabytes = _peak_megabytes() - usual
            said = [each.message for each in warned if not issubclass(each.category, DeprecationWarning)]
            if said or printed.tell() > noise:
                fault = f"printed {said or os.pread(printed.fileno(), 200, noise)}"
            if findings.megabytes > max(MOST_MEGABYTES, before):
                fault = f"took {findings.megabytes:.0f} MB"
            findings.faults += [f"{trial}: {fault}"] * bool(fault)
        file.write_bytes(content)
    sender.send(findings)


def _outcome(specimen, path, sound, cut_to):
    """What became of the file, and any fault in that."""
    try:
        read = specimen.read(path)
    except UnreadableRecordingError as error:
        cause = str(error)
        if not cause or str(path.parent) in cause:
            return cause, f"a cause that cannot be counted: {cause!r}"
        is_false = (cut_to or 0) >= _TELLING_BYTES and not _CAUSE_OF_A_CUT.search(cause)
        return cause, is_false and f"a false cause: {cause!r}"
    except Exception as error:
        return "another error", f"raised {error!r:.200}"
    if np.array_equal(read, sound, equal_nan=sound.dtype.kind == "f"):
        return "read the same", None
    unseen = cut_to is not None and not specimen.hides_cuts
    outcome = "read with other values" if read.shape == sound.shape else "read with another shape"
    return outcome, unseen and f"read in silence as {read.shape}, in place of {sound.shape}"


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
