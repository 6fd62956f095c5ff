"""A real broker and a real OPC UA server on 127.0.0.1, and a plant's rows as readings."""

import asyncio
import getpass
import ipaddress
import os
import random
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import eigenlens as el
from tests.service.serving import SENSORS, eventually


def as_readings(rows, seed=0):
    """Tag by tag, shuffled within each step."""
    shuffled = random.Random(seed).sample
    return [
        {"tag": tag, "time": row["time"], "value": row[tag]}
        for row in rows
        for tag in shuffled(SENSORS, len(SENSORS))
    ]


def totals(server, stream):
    return server.client.get(f"/streams/{stream}/readings").json()


def wait_for_rows(server, stream, n_rows):
    eventually(lambda: server.client.get(f"/streams/{stream}").json().get("rows", 0) >= n_rows)


def assert_as_its_wide_file(server, stream, model, rows):
    """The stream has taken each reading once, and found what a scan of the rows finds."""
    wait_for_rows(server, stream, len(rows))
    verdicts, summary = el.load(model).scan(pl.DataFrame(rows)), server.get(f"/streams/{stream}")
    assert (summary["rows"], summary["alarms"]) == (len(rows), verdicts.alarm.sum())
    assert totals(server, stream)["readings"] == len(rows) * len(SENSORS)
    keys = "kind", "start", "end", "start_time", "severity"
    found = [
        [event[key] for key in keys] for event in server.get(f"/streams/{stream}/events")["events"]
    ]
    assert found == [[event.to_dict()[key] for key in keys] for event in verdicts.events]
    assert found


def metric(server, name, kind):
    lines = server.client.get("/metrics").text.splitlines()
    return next(float(x.split()[-1]) for x in lines if x.startswith(name) and f'"{kind}"' in x)


def wait_until_connected(server, kind, connected=True):
    eventually(lambda: metric(server, "eigenlens_feed_connected", kind) == connected)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def certificate(folder, name):
    """A self-signed certificate for 127.0.0.1 and `urn:NAME`, and its key."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    names = [
        x509.UniformResourceIdentifier(f"urn:{name}"),
        x509.IPAddress(ipaddress.ip_address("127.0.0.1")),
    ]
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(
        key, hashes.SHA256()
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    paths = folder / f"{name}.pem", folder / f"{name}-key.pem"
    paths[0].write_bytes(signed.public_bytes(pem))
    paths[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return paths


class Broker:
    """mosquitto, which keeps its sessions on disk through a restart."""

    def __init__(self, folder):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self.port, self._folder, self._process = free_port(), folder, None

    @property
    def installed(self):
        return self._program is not None

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", "persistence true", "max_queued_messages 0"]
        lines += [f"persistence_location {self._folder}/", f"listener {self.port} 127.0.0.1"]
        path = self._folder / "mosquitto.conf"
        path.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self._process = subprocess.Popen([self._program, "-c", path], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        if self._process is not None:
            self._process.terminate()
            self._process.wait()

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class OpcUaServer:
    """asyncua's server on a thread. Its nodes and their history outlast `pause` and `resume`."""

    def __init__(self):
        self.port, self._loop = free_port(), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self.server, self.nodes = None, {}

    def start(self, first_row, secure=None, users=None):
        self._do(self._start(first_row, secure, users))

    def write(self, rows, **codes):
        self._do(self._write(rows, codes))

    def pause(self):
        """Close the port and every connection, as a restart does."""
        self._do(self.server.bserver.stop())

    def resume(self):
        self._do(self.server.bserver.start())

    def close(self):
        if self.server is not None:
            self._do(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)

    async def _stop(self):
        await self.server.stop()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _start(self, first_row, secure, users):
        from asyncua import Server, ua

        self.server = server = Server(user_manager=users)
        await server.init()
        server.set_endpoint(f"opc.tcp://127.0.0.1:{self.port}/plant")
        policies = ua.SecurityPolicyType
        server.set_security_policy(
            [policies.Basic256Sha256_SignAndEncrypt if secure else policies.NoSecurity]
        )
        if secure:
            await server.set_application_uri("urn:server")
            await server.load_certificate(secure[0])
            await server.load_private_key(secure[1])
        space = await server.register_namespace("urn:plant")
        folder = await server.nodes.objects.add_folder(space, "line")
        for j, tag in enumerate(SENSORS):  # the first can be found only through a tag list
            self.nodes[tag] = await folder.add_variable(
                ua.NodeId(100 + j, space), tag if j else "AI0", 0.0
            )
        await self._write([first_row], {})
        await server.start()
        await server.historize_node_data_change(list(self.nodes.values()), period=None)

    async def _write(self, rows, codes):
        from asyncua import ua

        for reading in as_readings(rows):
            time = datetime.fromisoformat(reading["time"]).replace(tzinfo=UTC)
            status = ua.StatusCode(codes.get(reading["tag"], 0))
            value = ua.DataValue(ua.Variant(reading["value"]), status, SourceTimestamp=time)
            await self.server.write_attribute_value(self.nodes[reading["tag"]].nodeid, value)
