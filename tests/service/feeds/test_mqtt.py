"""The MQTT feed, against a real mosquitto."""

import json
import socket
import subprocess
from contextlib import contextmanager

import pytest

from eigenlens.cli.app import main
from tests.service.feeds.plants import (
    Broker,
    as_readings,
    assert_as_its_wide_file,
    certificate,
    free_port,
    metric,
    totals,
    wait_for_rows,
    wait_until_connected,
)
from tests.service.serving import eventually, simulated

paho = pytest.importorskip("paho.mqtt.client")
TOPICS = "--mqtt-topic", "site/{stream}/{tag}"


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    if not broker.installed:
        pytest.skip("mosquitto is not installed")
    yield broker
    broker.stop()


@contextmanager
def connected(broker, heard=None):
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: heard.append(
        (message.topic, json.loads(message.payload))
    )
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def publish(broker, messages):
    """Return once the broker has acknowledged them all."""
    with connected(broker) as client:
        texts = [(t, each if isinstance(each, str) else json.dumps(each)) for t, each in messages]
        for sent in [client.publish(topic, text, qos=1) for topic, text in texts]:
            sent.wait_for_publish(60)


def by_topic(readings):
    return [(f"site/line/{each.pop('tag')}", each) for each in readings]


def test_no_reading_is_lost_or_counted_twice_through_a_kill_and_a_restart(serve, model, broker):
    rows = simulated(400, 2, slice(250, 280))
    messages = by_topic(as_readings(rows))
    broker.start()
    server = serve(model, "--mqtt", f"mqtt://127.0.0.1:{broker.port}", *TOPICS)
    wait_until_connected(server, "mqtt")
    publish(broker, messages[:1000])
    server.kill()  # with some messages unacknowledged
    publish(broker, messages[1000:1501])
    broker.stop()
    wait_until_connected(server.start(), "mqtt", False)
    broker.start()
    publish(broker, messages[1501:2000])
    wait_until_connected(server, "mqtt")
    broker.stop()
    broker.start()
    publish(broker, messages[2000:])
    assert_as_its_wide_file(server, "line", model, rows)
    assert "Traceback" not in server.log


def test_rows_numbers_and_rubbish_come_in_and_alerts_go_out(serve, model, broker):
    rows, heard = simulated(60, 2, slice(20, 50)), []
    broker.start()
    options = "--mqtt-topic", "kiln=rows/#", *TOPICS, "--mqtt-publish", "site/watch"
    server = serve(model, "--mqtt", f"mqtt://127.0.0.1:{broker.port}", *options)
    wait_until_connected(server, "mqtt")
    with connected(broker, heard) as listener:
        listener.subscribe("site/watch/#")
        listener.publish("site/bare/level", "50.5", qos=1).wait_for_publish(60)
        publish(broker, [("rows/a", '{"torn'), ("site/no name!/level", "1"), ("site/bare/x", "1")])
        publish(broker, [("rows/a", row) for row in rows])
        assert_as_its_wide_file(server, "kiln", model, rows)
        eventually(lambda: any(said.get("row") == 59 for _, said in heard))
    alerts = [said for topic, said in heard if topic == "site/watch/kiln/alerts"]
    assert (alerts[0]["kind"], alerts[0]["start"]) == ("fault", 20)
    assert next(said for _, said in heard if said.get("row") == 59)["health"] > 0
    counted = totals(server, "bare")
    assert (counted["readings"], counted["unknown_tags"]) == (1, ["x"])
    assert metric(server, "eigenlens_feed_unreadable_total", "mqtt") == 2


def test_a_broker_that_refuses_mqtt_5_is_spoken_to_in_3_1_1(serve, model, broker):
    with socket.create_server(("127.0.0.1", broker.port)) as old:
        old.settimeout(60)
        server = serve(model, "--mqtt", f"mqtt://127.0.0.1:{broker.port}", *TOPICS)
        with old.accept()[0] as line:
            line.recv(1024)
            line.sendall(bytes([0x20, 2, 0, 1]))  # CONNACK: unacceptable protocol version
            eventually(lambda: "protocol version" in server.log)
    broker.start()
    wait_until_connected(server, "mqtt")
    publish(broker, by_topic(as_readings(simulated(20, 2))))
    wait_for_rows(server, "line", 20)


def test_a_login_over_tls_shows_its_password_nowhere(serve, model, broker, tmp_path):
    (cert, key), secret, users = certificate(tmp_path, "broker"), "s3cr@t/+", tmp_path / "users"
    users.write_text(f"reader:{secret}\n")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True)
    secure, broker.port = broker.port, free_port()
    broker.start(
        "allow_anonymous true",
        f"password_file {users}",
        f"listener {secure} 127.0.0.1",
        f"certfile {cert}",
        f"keyfile {key}",
    )
    options = "--mqtt", f"mqtts://reader@127.0.0.1:{secure}/rows/#", "--mqtt-trust", cert
    for given, password, said in (options[:2], secret, "certificate"), (options, "x", "authorized"):
        refused = serve(model, *given, EIGENLENS_MQTT_PASSWORD=password)
        eventually(lambda: said in refused.log)  # noqa: B023
        refused.kill()
    server = serve(model, *options, EIGENLENS_MQTT_PASSWORD=secret)
    wait_until_connected(server, "mqtt")
    publish(broker, [("rows/a", simulated(5, 2))])
    wait_for_rows(server, "plant", 5)
    shown = server.log + server.client.get("/metrics").text + server.client.get("/").text
    assert secret not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--mqtt", "mqtt://me:hunter2@127.0.0.1:{port}"], "EIGENLENS_MQTT_PASSWORD"),
        (["--mqtt", "127.0.0.1:{port}"], "mqtt://user@host:1883"),
        (["--mqtt", "mqtt://127.0.0.1:{port}", "--mqtt-topic", "a/x{{tag}}"], "whole level"),
        (["--mqtt-topic", "a/#"], "needs --mqtt URL"),
    ],
)
def test_mistakes_are_refused_at_the_start(model, tmp_path, broker, capsys, options, message):
    given = [option.format(port=broker.port) for option in options]
    with pytest.raises(SystemExit, match="2"):
        main(
            ["monitor", "serve", str(model), "--port", "0", "--state", str(tmp_path / "s"), *given]
        )
    said = " ".join(capsys.readouterr().err.split())
    assert message in said
    assert "hunter2" not in said
