"""Measures the wall time, CPU time and memory of each step, and formats them as Markdown."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

_SAMPLE_INTERVAL_SECONDS = 0.02
_SAMPLES_PER_SEARCH = 10


@dataclass
class Measurement:
    """Resources of one step. CPU time and memory cover Curvekin's processes, not the browser.

    `chart_seconds` is the time until the charts were drawn, if validation finished later.
    """

    seconds: float = 0.0
    chart_seconds: float | None = None
    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    reply_bytes: int = 0
    status: str = ""

    def format_cells(self) -> list[str]:
        """Return the table cells: seconds, CPU seconds, peak MB and reply kB."""
        times = (seconds for seconds in (self.chart_seconds, self.seconds) if seconds is not None)
        time_text = " → ".join(
            f"{seconds:.2f}" if seconds < 1 else f"{seconds:.1f}" for seconds in times
        )
        return [
            f"{time_text} {self.status}".strip(),
            f"{self.cpu_seconds:.1f}",
            f"{self.peak_bytes / 1e6:,.0f}",
            f"{self.reply_bytes / 1e3:,.0f}" if self.reply_bytes else "",
        ]


class _ResourceMonitor(threading.Thread):
    """Samples every descendant Python process."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.stop_event, self.peak_bytes = threading.Event(), 0
        self._cpu_seconds_by_pid: dict[int, float] = {}
        self._find_processes()
        self.sample()
        self._initial_cpu_seconds = sum(self._cpu_seconds_by_pid.values())

    @property
    def cpu_seconds(self) -> float:
        return sum(self._cpu_seconds_by_pid.values()) - self._initial_cpu_seconds

    def run(self) -> None:
        sample_count = 0
        while not self.stop_event.wait(_SAMPLE_INTERVAL_SECONDS):
            if sample_count % _SAMPLES_PER_SEARCH == 0:
                self._find_processes()
            self.sample()
            sample_count += 1
        self.sample()

    def _find_processes(self) -> None:
        self._processes = []
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if child.name().lower().startswith("python"):
                    self._processes.append(child)

    def sample(self) -> None:
        private_bytes, library_bytes = 0, 0
        for process in self._processes:
            with suppress(psutil.Error):
                self._cpu_seconds_by_pid[process.pid] = sum(process.cpu_times()[:2])
                memory = process.memory_info()
                # Shared libraries are counted once. Only Linux reports their size.
                shared = getattr(memory, "shared", 0)
                private_bytes, library_bytes = (
                    private_bytes + memory.rss - shared,
                    max(library_bytes, shared),
                )
        self.peak_bytes = max(self.peak_bytes, private_bytes + library_bytes)


@contextmanager
def measure_resources() -> Iterator[Measurement]:
    """Yield a `Measurement` of the block, which is filled in on exit."""
    measurement, monitor = Measurement(), _ResourceMonitor()
    monitor.start()
    start = time.perf_counter()
    try:
        yield measurement
    finally:
        measurement.seconds = time.perf_counter() - start
        monitor.stop_event.set()
        monitor.join()
        measurement.cpu_seconds, measurement.peak_bytes = monitor.cpu_seconds, monitor.peak_bytes


@dataclass
class ResultTable:
    """The measurements of each step at each scale."""

    title: str
    scales: list[int]
    rows: dict[str, dict[int, Measurement]] = field(default_factory=dict)

    def add(self, step: str, scale: int, measurement: Measurement) -> None:
        """Record `measurement`, and print it to stderr."""
        self.rows.setdefault(step, {})[scale] = measurement
        print(
            f"  {self.title} ×{scale}: {step}:",
            *measurement.format_cells(),
            sep="  ",
            file=sys.stderr,
        )

    def to_markdown(self) -> str:
        """Return the table, with four columns per scale."""
        headers = [self.title]
        for scale in self.scales:
            headers += ["s" if scale == 1 else f"×{scale}: s", "CPU s", "Peak MB", "Reply kB"]
        lines = [headers, ["---"] + ["--:"] * (len(headers) - 1)]
        for step, by_scale in self.rows.items():
            cells_by_scale = (
                by_scale[scale].format_cells() if scale in by_scale else [""] * 4
                for scale in self.scales
            )
            lines.append([step, *(cell for cells in cells_by_scale for cell in cells)])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
