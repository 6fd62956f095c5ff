"""`monitor run -` goes on, whatever befalls a line or the rolling model's file."""

import json
import subprocess
import sys

import polars as pl

import eigenlens as el
from tests.service.serving import SENSORS, simulated


def test_a_fault_after_damaged_lines_and_failed_writes_is_reported(tmp_path):
    el.save(el.Monitor().fit(pl.DataFrame(simulated(800, 1))), tmp_path / "m.npz")
    lines = pl.DataFrame(simulated(120, 2, slice(90, None))).write_csv().encode().splitlines()
    lines[20], lines[30] = lines[20][:30] + lines[20], lines[30].rpartition(b",")[0] + b",inf"
    lines[40], lines[50] = b"\0" + lines[40], lines[50].replace(b",", b',"', 1)
    (tmp_path / "file").touch()
    command = [sys.executable, "-m", "eigenlens", "monitor", "run", "m.npz", "-"]
    command += ["--rolling", "file/k.json", "--rolling-rows", "30", "--rolling-refresh", "10"]
    done = subprocess.run(command, input=b"\n".join(lines), cwd=tmp_path, capture_output=True)
    said = done.stderr.decode()
    assert done.returncode == 0, said
    assert all(f"Skipped line {number}:" in said for number in (21, 31, 41, 51))
    assert "file was not written" in said
    events = map(json.loads, done.stdout.splitlines())
    fault = next(event for event in events if event["start_time"] == "2026-03-01T01:30:00")
    assert fault["suspects"][0]["sensor"] == SENSORS[0]
