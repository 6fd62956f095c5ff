"""A real server process, a webhook receiver and simulated rows. Everything is on 127.0.0.1."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np

SENSORS = ["入口温度", "<b>flow</b>", "level", "valve", "speed", "load"]


def simulated(n_rows, seed, fault=slice(0), start=0):
    """Records of six correlated sensors, a minute apart. Over `fault` the first reads too high."""
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).standard_normal((2, 6))
    values = 50 + rng.standard_normal((n_rows, 2)) @ mixing + 0.2 * rng.standard_normal((n_rows, 6))
    values[fault, 0] += 4
    times = np.datetime64("2026-03-01T00:00:00") + (start + np.arange(n_rows)) * np.timedelta64(
        60, "s"
    )
    return [
        {"time": str(when), **dict(zip(SENSORS, row, strict=True))}
        for when, row in zip(times, values.round(5).tolist(), strict=True)
    ]


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Server:
    """`eigenlens monitor serve` on a free port."""

    def __init__(self, folder, model, *options, **environment):
        self._log = folder / "server.log"
        self._command = [sys.executable, "-m", "eigenlens", "monitor", "serve", str(model)]
        self._command += ["--port", "0", "--state", str(folder / "state"), *map(str, options)]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EIGENLENS_")}
        self._environment = inherited | {"EIGENLENS_LANG": "en"} | environment
        self.process = self.client = None

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._environment)
        eventually(lambda: "\n" in self.log or self.process.poll() is not None)
        found = re.search(r"http://127\.0\.0\.1:\d+", self.log)
        assert found, self.log
        self.address = found[0]
        self._command += ["--port", self.address.rpartition(":")[2]]  # for a restart
        self.client = self.connect()
        return self

    def connect(self):
        return httpx.Client(base_url=self.address, trust_env=False, timeout=60)

    def kill(self):
        self.process.kill()
        self.process.wait()
        if self.client:
            self.client.close()

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def post(self, stream, records, key=None):
        """Send rows that must be accepted."""
        headers = {} if key is None else {"Idempotency-Key": key}
        answer = self.client.post(f"/streams/{stream}/rows", json=records, headers=headers)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def get(self, path, **params):
        return self.client.get(path, params=params).raise_for_status().json()


class Receiver:
    """Holds a port from the start, and refuses connections to it until `listen` is called.

    It gives the `replies`, each a status, a body and headers, and then takes alerts with `thanks`.
    """

    def __init__(self):
        self.alerts, self.replies, self.attempts, self.headers = [], [], [], None
        self.thanks = (204, "", {})
        self._server = HTTPServer(("127.0.0.1", 0), self._handler(), bind_and_activate=False)
        self._server.server_bind()
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,))
        self.host = f"127.0.0.1:{self._server.server_port}"

    def hang(self):
        """Take connections and never answer them."""
        self._server.server_activate()

    def listen(self):
        self._server.server_activate()
        self._thread.start()

    def close(self):
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def _handler(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.attempts.append(time.monotonic())
                if not receiver.replies:
                    receiver.headers = self.headers
                    receiver.alerts.append(alert)
                status, body, headers = (receiver.replies or [receiver.thanks]).pop(0)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        return Handler
