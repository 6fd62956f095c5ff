import socket

import pytest

import eigenlens as el
from tests.service.serving import simulated

TOKEN = "a-token-for-these-tests"
ROW = simulated(1, 0)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "plant.example"},
        {"Host": "localhost.plant.example:8000"},
        {"Host": "[::1"},
        {"Origin": "http://plant.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_can_neither_write_nor_read(server, headers):
    assert server.client.post("/streams/foreign/rows", json=ROW, headers=headers).status_code == 403
    assert server.client.get("/streams", headers=headers).status_code == 403
    assert server.client.get("/streams/foreign").status_code == 404


def test_its_own_pages_and_plain_links_are_let_in(server):
    own = {"Origin": server.address, "Sec-Fetch-Site": "same-origin"}
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Host": "localhost:9"}
    assert server.client.post("/streams/own/rows", json=ROW, headers=own).status_code == 200
    assert server.client.get("/docs", headers=link).status_code == 200
    assert server.client.post("/streams/own/rows", json=ROW, headers=link).status_code == 403


def test_a_token_guards_everything_but_the_health_check(serve, model, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    server = serve(model, "--token-file", tmp_path / "token")
    for offered in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Basic a", TOKEN):
        for path in ("/", "/metrics", "/openapi.json", "/streams", "/nowhere"):
            assert server.client.get(path, headers={"Authorization": offered}).status_code == 401
    assert (
        server.client.get("/", headers={"Authorization": "Basic 密码".encode()}).status_code == 401
    )
    assert server.client.post("/streams/a/rows", json=ROW).status_code == 401
    assert server.get("/health") == {"status": "ok"}
    server.client.headers.update({"Authorization": f"Bearer {TOKEN}", "Host": "plant.example"})
    assert server.post("a", ROW)["rows"][0]["row"] == 0
    assert TOKEN not in server.log


@pytest.mark.parametrize(
    ("host", "token", "words"),
    [
        ("0.0.0.0", None, "needs a token"),
        ("::", None, "needs a token"),
        ("", None, "needs a token"),
        ("127.0.0.1.plant.example", None, "needs a token"),
        ("127.0.0.1", "", "16 to 512"),
        ("127.0.0.1", "secret", "16 to 512"),
    ],
)
def test_exposure_needs_a_sound_token(host, token, words):
    """Only the rule is called, so no socket is ever opened on these addresses."""
    from eigenlens.service.guard import check_exposure

    with pytest.raises(el.InputError, match=words):
        check_exposure(host, token)
    check_exposure(host, TOKEN)


@pytest.mark.parametrize("name", ["a" * 49, ".hidden", "a b", "a%0A", "<b>", "a%00"])
def test_odd_names_are_refused(server, name):
    assert server.client.post(f"/streams/{name}/rows", json=ROW).status_code == 422


def test_a_large_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), 30) as line:
        head = (
            "POST /streams/a/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: 40000000\r\n\r\n"
        )
        line.sendall(head.encode())
        assert line.recv(100).startswith(b"HTTP/1.1 413")
    unannounced = iter([b" " * 9_000] * 2)
    assert server.client.post("/streams/a/accept", content=unannounced).status_code == 413


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--notify", "nothing://s3cret"], "address 1 of --notify"),
        (["--stream-model", "pump.npz"], "NAME=FILE"),
        (["--public-url", "plant"], "http:// or https://"),
        (["--webhook", "file:///s3cret"], "http:// or https://"),
        (["--rolling", "k", "--rolling-refresh", "soon"], "15min"),
        (["--rolling", "k", "--rolling-k", "cv"], "needs the rows"),
        (["--token-file", "absent"], "absent"),
    ],
)
def test_bad_settings_stop_the_start(run, server, model, options, words):
    """The port is the running test server's, so that a missed refusal cannot start another."""
    port = server.client.base_url.port
    outcome = run("monitor", "serve", model, "--port", port, "--state", "s", *options)
    assert (outcome.status, words in outcome.err, "s3cret" in outcome.err) == (2, True, False)


def test_a_busy_port_has_a_status_that_systemd_restarts(run, server, model):
    outcome = run("monitor", "serve", model, "--port", server.client.base_url.port, "--state", "s")
    assert (outcome.status, "cannot listen on 127.0.0.1" in outcome.err) == (75, True)
