"""The OPC UA feed, against a real asyncua server."""

from contextlib import closing

import pytest

from eigenlens.cli.app import main
from tests.service.feeds.plants import (
    OpcUaServer,
    assert_as_its_wide_file,
    certificate,
    totals,
    wait_for_rows,
    wait_until_connected,
)
from tests.service.serving import SENSORS, eventually, simulated

ua = pytest.importorskip("asyncua.ua")


@pytest.fixture
def plant():
    with closing(OpcUaServer()) as running:
        yield running


@pytest.fixture
def tags(tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text(f"tag,node\n{SENSORS[0]},nsu=urn:plant;i=100\nlevel,ns=2;i=102\n", "utf-8")
    return "--tags", path


def test_outages_are_filled_from_the_history(serve, model, plant, tags):
    rows = simulated(200, 2, slice(90, 130))
    plant.start(rows[0])
    server = serve(model, "--opcua", f"opc.tcp://127.0.0.1:{plant.port}/plant", *tags)
    eventually(lambda: totals(server, "plant").get("readings"))
    plant.write(rows[1:50])
    wait_for_rows(server, "plant", 50)
    plant.write(rows[50:60])
    server.kill()
    plant.write(rows[60:100])
    wait_for_rows(server.start(), "plant", 100)
    plant.pause()
    wait_until_connected(server, "opcua", False)
    plant.write(rows[100:150])
    plant.resume()
    wait_until_connected(server, "opcua")
    plant.write(rows[150:])
    assert_as_its_wide_file(server, "plant", model, rows)
    plant.write(
        [simulated(1, 3, start=200)[0] | {"level": 0.0}], level=ua.StatusCodes.BadSensorFailure
    )
    wait_for_rows(server, "plant", 201)
    assert totals(server, "plant")["bad"] == 1
    assert "Traceback" not in server.log


def test_a_login_with_certificates_and_a_tag_without_a_node(serve, model, plant, tmp_path):
    from asyncua.crypto.permission_rules import User, UserRole

    class Users:
        def get_user(self, _, username=None, password=None, certificate=None):
            return (
                User(role=UserRole.User) if (username, password) == ("reader", "s3cret") else None
            )

    theirs, (cert, key) = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    rows = simulated(10, 2)
    plant.start(rows[0], theirs, Users())
    options = "--opcua", f"opc.tcp://reader@127.0.0.1:{plant.port}", "--opcua-trust", theirs[0]
    options += "--opcua-cert", cert, "--opcua-key", key, "--stream", "kiln"
    refused = serve(model, *options, EIGENLENS_OPCUA_PASSWORD="guess")
    eventually(lambda: "BadUserAccessDenied" in refused.log)
    refused.kill()
    server = serve(model, *options, EIGENLENS_OPCUA_PASSWORD="s3cret")
    wait_until_connected(server, "opcua")
    plant.write(rows[1:])
    wait_for_rows(server, "kiln", 7)
    assert f"no node for {SENSORS[0]}" in server.log
    assert "s3cret" not in server.log


def test_a_secure_connection_needs_the_servers_certificate(model, plant, tmp_path, capsys):
    cert, key = certificate(tmp_path, "client")
    options = "--opcua", f"opc.tcp://127.0.0.1:{plant.port}", "--opcua-cert", cert
    options += "--opcua-key", key, "--port", 0, "--state", tmp_path / "plant.state"
    with pytest.raises(SystemExit, match="2"):
        main(["monitor", "serve", *map(str, [model, *options])])
    assert "--opcua-trust" in capsys.readouterr().err
