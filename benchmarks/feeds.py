"""`python -m benchmarks.feeds [http] [mqtt]` measures readings a second at 128 simulated sensors.

A real server stores every reading before it answers or acknowledges. Over HTTP a request has 10,240
readings under a key. Over MQTT a message has one, at QoS 1, and waits in a real mosquitto until the
server starts on it, so that the publisher's pace does not count. Each line is one round.
"""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from benchmarks.service import SENSORS, START, serving, simulated
from tests.service.feeds.plants import Broker

ROUNDS = 5


def readings(first_row: int, n_rows: int) -> pl.DataFrame:
    """Shuffled within each step."""
    times = (START + first_row + np.arange(n_rows)).astype(str)
    long = simulated(n_rows, first_row).with_columns(time=times).unpivot(SENSORS, index="time")
    shuffled = long.rename({"variable": "tag"}).sample(fraction=1, shuffle=True, seed=first_row)
    return shuffled.sort("time", maintain_order=True).with_columns(quality=192)


def taken(line: HTTPConnection) -> int:
    line.request("GET", "/streams/plant/readings")
    return int(json.load(line.getresponse()).get("readings", 0))


def over_http(folder: Path) -> Iterator[tuple[int, float, float, psutil.Process]]:
    with serving(folder) as (line, server):
        for start in range(0, ROUNDS * 8_000, 8_000):
            bodies = [
                part.write_json().encode() for part in readings(start, 8_000).iter_slices(10_240)
            ]
            began, used = time.perf_counter(), cpu_seconds(server)
            for number, body in enumerate(bodies):
                headers = {
                    "Content-Type": "application/json",
                    "Idempotency-Key": f"{start}-{number}",
                }
                line.request("POST", "/streams/plant/readings", body, headers)
                line.getresponse().read()
            assert taken(line) == (start + 8_000) * len(SENSORS)
            yield (
                8_000 * len(SENSORS),
                time.perf_counter() - began,
                cpu_seconds(server) - used,
                server,
            )


def over_mqtt(folder: Path) -> Iterator[tuple[int, float, float, psutil.Process]]:
    from paho.mqtt.publish import multiple

    with ExitStack() as stack:
        broker = Broker(folder)
        broker.start()
        stack.callback(broker.stop)
        line, server = stack.enter_context(
            serving(folder, "--mqtt", f"mqtt://127.0.0.1:{broker.port}")
        )
        time.sleep(2)  # to subscribe
        for start in range(0, ROUNDS * 200, 200):
            sent = readings(start, 200)
            messages = zip(sent["tag"], sent.drop("tag").write_ndjson().splitlines(), strict=True)
            server.suspend()
            try:
                multiple(
                    [(f"plant/{tag}", text, 1, False) for tag, text in messages],
                    "127.0.0.1",
                    broker.port,
                )
            finally:
                server.resume()
            began, used = time.perf_counter(), cpu_seconds(server)
            while taken(line) < (start + 200) * len(SENSORS):
                time.sleep(0.1)
            yield len(sent), time.perf_counter() - began, cpu_seconds(server) - used, server


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def main() -> None:
    feeds = {"http": over_http, "mqtt": over_mqtt}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="http, mqtt or, by default, both")
    parts = parser.parse_args().parts or list(feeds)
    if unknown := set(parts) - feeds.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    print("| Feed | Readings so far | A second | A second of the server's CPU | Its memory |")
    print("|---|--:|--:|--:|--:|")
    for part in parts:
        with TemporaryDirectory() as folder:
            for number, (n, seconds, used, server) in enumerate(feeds[part](Path(folder)), 1):
                rates = f"{n / seconds:,.0f} | {n / used:,.0f}"
                memory = server.memory_info().rss / 1e6
                print(f"| {part} | {number * n:,} | {rates} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
