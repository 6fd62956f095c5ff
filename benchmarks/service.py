"""`python -m benchmarks.service [speed] [memory] [clients] [pages]` measures a real server.

The server runs on 127.0.0.1 with its defaults, so every answer waits for the disk. A client
sends timestamped rows of 128 sensors, each request under a key; a fifth of them are in alarm.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

import eigenlens as el

SENSORS = [f"TT{j + 1:03}" for j in range(128)]
START = np.datetime64("2026-01-01T00:00:00")


def simulated(n_rows: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).standard_normal((8, len(SENSORS)))
    rows = 300 + rng.standard_normal((n_rows, 8)) @ mixing
    rows += 0.3 * rng.standard_normal(rows.shape)
    return pl.DataFrame(rows.round(3), SENSORS, orient="row")


class Feed:
    """A stream's requests. The readings are spelled beforehand, and repeat under new times."""

    def __init__(self, line: HTTPConnection, name: str, kind: str, missing: float = 0.0) -> None:
        self._line, self._name, self._kind, self.n_rows = line, name, kind, 0
        rows = simulated(5_000, 2).to_numpy().copy()
        rows[np.arange(len(rows)) % 1_000 >= 800, 40] += 3
        rows[np.random.default_rng(3).random(rows.shape) < missing] = np.nan
        frame = pl.DataFrame(rows.round(3), SENSORS, orient="row", nan_to_null=True)
        text = frame.write_csv(include_header=False) if kind == "CSV" else frame.write_ndjson()
        self._readings = [line.removeprefix("{") for line in text.splitlines()]

    def post(self, n_rows: int) -> float:
        """Send the next rows, and return the seconds until the whole answer was in."""
        body, kind = self._body(range(self.n_rows, self.n_rows + n_rows))
        headers = {"Content-Type": kind, "Idempotency-Key": str(self.n_rows)}
        start = time.perf_counter()
        self._line.request("POST", f"/streams/{self._name}/rows", body, headers)
        answer = self._line.getresponse().read()
        seconds = time.perf_counter() - start
        self.n_rows += n_rows
        assert json.loads(answer)["rows"][-1]["row"] == self.n_rows - 1
        return seconds

    def _body(self, rows: range) -> tuple[bytes, str]:
        cells = [(START + np.timedelta64(i, "s"), self._readings[i % 5_000]) for i in rows]
        if self._kind == "CSV":
            lines = [",".join(["time", *SENSORS]), *(f"{when},{rest}" for when, rest in cells)]
            return "\n".join(lines).encode(), "text/csv"
        objects = ",".join(f'{{"time":"{when}",{rest}' for when, rest in cells)
        return f"[{objects}]".encode(), "application/json"


@contextmanager
def serving(folder: Path, *options: str) -> Iterator[tuple[HTTPConnection, psutil.Process]]:
    times = pl.Series("time", (START + np.arange(5_000)).astype("datetime64[us]"))
    el.save(el.Monitor().fit(simulated(5_000, 1).insert_column(0, times)), folder / "plant.npz")
    command = [sys.executable, "-m", "eigenlens", "monitor", "serve", "plant.npz", "--port", "0"]
    plain = {name: value for name, value in os.environ.items() if "EIGENLENS" not in name}
    with subprocess.Popen(
        [*command, *options], cwd=folder, env=plain, stderr=subprocess.PIPE
    ) as server:
        try:
            port = int(re.findall(rb"127\.0\.0\.1:(\d+)", server.stderr.readline())[0])
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as line:
                yield line, psutil.Process(server.pid)
        finally:
            server.terminate()


def speed(line: HTTPConnection) -> None:
    print("| Body | Rows a request | Rows a second | Median | p99 |\n|---|--:|--:|--:|--:|")
    cases = [("JSON", 0, 1_000, 30), ("CSV", 0, 1_000, 30), ("JSON", 0.02, 1_000, 10)]
    cases += [
        ("JSON", 0, 100, 100),
        ("JSON", 0, 1, 2_000),
        ("JSON", 0.02, 1, 300),
        ("CSV", 0, 1, 300),
    ]
    for number, (kind, missing, size, count) in enumerate(cases):
        feed = Feed(line, f"speed{number}", kind, missing)
        seconds = np.array([feed.post(size) for _ in range(count + 2)][2:])
        median, p99 = 1e3 * np.percentile(seconds, [50, 99])
        body, rate = kind + (f", {missing:.0%} missing" if missing else ""), size / seconds.mean()
        print(f"| {body} | {size:,} | {rate:,.0f} | {median:.1f} ms | {p99:.1f} ms |", flush=True)


def memory(line: HTTPConnection, server: psutil.Process, folder: Path) -> None:
    print("| Rows sent as JSON | Server's memory | State on disk |\n|--:|--:|--:|")
    feed = Feed(line, "memory", "JSON")
    for _ in range(5):
        for _ in range(200):
            feed.post(1_000)
        disk = sum(file.stat().st_size for file in folder.glob("plant.state*"))
        sizes = f"{server.memory_info().rss / 1e6:.0f} MB | {disk / 1e6:.0f} MB"
        print(f"| {feed.n_rows:,} | {sizes} |", flush=True)


def _rate(feeds: list[Feed], size: int, seconds: float) -> float:
    """Rows a second, with every feed posting from a thread of its own."""
    before, start = sum(feed.n_rows for feed in feeds), time.perf_counter()

    def post(feed: Feed) -> None:
        while time.perf_counter() < start + seconds:
            feed.post(size)

    with ThreadPoolExecutor(len(feeds)) as pool:
        list(pool.map(post, feeds))
    return (sum(feed.n_rows for feed in feeds) - before) / (time.perf_counter() - start)


def clients(line: HTTPConnection) -> None:
    print("| Clients, each with a stream and a row a request | Rows a second |\n|--:|--:|")
    feeds = [Feed(HTTPConnection(line.host, line.port), f"client{i}", "JSON") for i in range(16)]
    _rate(feeds, 1, 1)
    rates = [[_rate(feeds[:count], 1, 2) for count in (1, 16)] for _ in range(3)]
    print("| 1 | {:,.0f} |\n| 16 | {:,.0f} |".format(*np.median(rates, axis=0)))


def pages(line: HTTPConnection) -> None:
    """Five viewers ask as the pages' script does, every 2 s; the rounds alternate with none."""
    views = [
        "/",
        "/?stream=shown",
        "/?stream=shown&period=1h",
        "/?stream=shown&event=1",
        "/history",
    ]
    feed, watching = Feed(line, "shown", "JSON"), threading.Event()
    _rate([feed], 1_000, 1)

    def view(path: str) -> None:
        viewer = HTTPConnection(line.host, line.port)
        while watching.wait():
            viewer.request("GET", path)
            answer = viewer.getresponse()
            assert answer.read()
            assert answer.status == 200
            time.sleep(2)

    for path in views:
        threading.Thread(target=view, args=(path,), daemon=True).start()
    print("| Rows a request | Rate with five pages open, over that with none |\n|--:|--:|")
    for size in (1, 1_000):
        ratios = []
        for _ in range(4):
            alone = _rate([feed], size, 4)
            watching.set()
            ratios.append(_rate([feed], size, 4) / alone)
            watching.clear()
        print(f"| {size:,} | {np.median(ratios):.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="speed, memory, clients or pages; else all")
    timings = {"speed": speed, "clients": clients, "pages": pages}
    parts = parser.parse_args().parts or [*timings, "memory"]
    if unknown := set(parts) - {*timings, "memory"}:
        parser.error(f"there is no part {min(unknown)!r}")
    for part in parts:
        with TemporaryDirectory() as name, serving(Path(name)) as (line, server):
            if part in timings:
                timings[part](line)
            else:
                memory(line, server, Path(name))
        print()


if __name__ == "__main__":
    main()
