"""`eigenlens demo live`."""

import re
import subprocess
import sys

import httpx

from tests.service.serving import eventually


def test_one_command_starts_a_plant_and_its_control_room():
    command = [sys.executable, "-m", "eigenlens", "demo", "live", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", demo.stderr.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                eventually(lambda: client.get("/streams/line2").json().get("rows", 0) > 300)
                assert "line2" in client.get("/").text
        finally:
            demo.terminate()
        assert "Traceback" not in demo.stderr.read()
