"""Timing two things in turn, and printing the outcome beside its target."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 7

# Sets up untimed, and returns the work to time.
Trial = Callable[[], Callable[[], object]]


@dataclass(frozen=True)
class Figure:
    work: str
    ours: str
    beside: str = ""
    outcome: str = ""
    target: str = ""
    met: bool = True

    def row(self) -> str:
        target = self.target if self.met else f"{self.target}: **missed**"
        return f"| {self.work} | {self.ours} | {self.beside} | {self.outcome} | {target} |"


HEADER = "| Work | streamprc | Beside | Outcome | Target |\n|---|--:|---|--:|---|"


def interleave(*trials: Trial, rounds: int = ROUNDS) -> list[float]:
    """The median seconds of each trial. They take turns, so that drift falls on all alike."""
    seconds: list[list[float]] = [[] for _ in trials]
    for _ in range(rounds):
        for trial, taken in zip(trials, seconds, strict=True):
            work = trial()
            gc.collect()
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would start at the size of its parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.0f} ns"


def compare(
    work: str,
    ours: Trial,
    peer_name: str,
    peer: Trial,
    *,
    at_least: float | None = None,
    within: float | None = None,
    per: int = 1,
    rounds: int = ROUNDS,
) -> Figure:
    """The target is `at_least` times as fast, or `within` so many times the peer's time."""
    mine, theirs = interleave(ours, peer, rounds=rounds)
    return outcome(work, peer_name, mine / per, theirs / per, at_least=at_least, within=within)


def outcome(
    work: str,
    peer_name: str,
    mine: float,
    theirs: float,
    *,
    at_least: float | None = None,
    within: float | None = None,
) -> Figure:
    shown = work, duration(mine), f"{peer_name}: {duration(theirs)}"
    if within is not None:
        share = mine / theirs
        return Figure(*shown, f"{share:.2f}x its time", f"within {within:g}x", share <= within)
    gain = theirs / mine
    target = "" if at_least is None else f"{at_least:g}x"
    said = f"{gain:.1f}x as fast" if gain >= 1 else f"{1 / gain:.1f}x its time"
    return Figure(*shown, said, target, gain >= (at_least or 0))
