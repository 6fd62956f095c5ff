"""Alerts, against real receivers on 127.0.0.1."""

import email
import email.policy
import json
import re
import socket
import time
from email.utils import formatdate

import numpy as np
import pytest

from tests.service.serving import eventually, simulated

FAULTY = simulated(900, 2, fault=np.r_[100:160, 400:650])
BLIPS = simulated(1000, 3, fault=np.arange(1000) % 40 == 10)
CHATS = {
    "DingTalk": ("https://oapi.dingtalk.com/robot/send?access_token=s3cret0123", "errcode"),
    "WeCom": ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=s3cret0123", "errcode"),
    "Feishu": ("https://open.feishu.cn/open-apis/bot/v2/hook/s3cret-0123", "code"),
    "Teams": ("workflows://127.0.0.1/flow0123/s3cret0123", None),
    "Slack": ("slack://T0123ABCD/B0123ABCD/s3cret0123", None),
}


def webhook(receiver):
    from eigenlens.service.notify.webhook import Webhook

    return Webhook(f"http://{receiver.host}")


@pytest.fixture
def people(monkeypatch, receiver):
    """`people(*addresses)`. Whatever host Apprise has for a service, it posts to the receiver."""
    import requests

    from eigenlens.service.notify.people import people_at

    send = requests.Session.request

    def to_receiver(session, method, url, **rest):
        session.trust_env = False
        return send(session, method, f"http://{receiver.host}/", **rest)

    monkeypatch.setattr(requests.Session, "request", to_receiver)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    receiver.thanks = (200, '{"errcode": 0, "code": 0}', {})
    return lambda *addresses: people_at(addresses)


def settled(plant):
    eventually(lambda: not plant.outbox.count_pending())


def test_alerts_wait_for_a_receiver_that_is_down_even_across_a_crash(serve, model, receiver):
    server = serve(model, EIGENLENS_WEBHOOK=f"http://me:hunter2@{receiver.host}/s3cret?k=v")
    told = server.post("a", FAULTY[:500])["events"]
    eventually(lambda: "Alerts for 127.0.0.1 are waiting" in server.log)
    shown = server.log + server.client.get("/").text + server.client.get("/metrics").text
    assert ("hunter2" in shown, "s3cret" in shown) == (False, False)
    assert f"eigenlens_alerts_pending {len(told)}.0" in shown
    server.kill()
    told += server.start().post("a", FAULTY[500:])["events"]
    receiver.replies = [(500, "", {})]
    receiver.listen()
    eventually(lambda: "eigenlens_alerts_pending 0.0" in server.client.get("/metrics").text)
    assert receiver.alerts == [e | {"alert_id": f"{e['event_id']}-{e['revision']}"} for e in told]
    assert receiver.headers["Idempotency-Key"] == receiver.alerts[-1]["alert_id"]
    assert receiver.headers["Authorization"] == "Basic bWU6aHVudGVyMg=="


def test_a_receiver_that_hangs_times_out_and_never_blocks_scoring(
    plant_with, receiver, monkeypatch
):
    monkeypatch.setattr("eigenlens.service.notify.webhook.TIMEOUT_SECONDS", 0.2)
    receiver.hang()
    plant, _, post = plant_with(webhook(receiver))
    told = post(FAULTY[:500]).events + post(FAULTY[500:]).events
    assert eventually(lambda: plant.outbox.couriers[0].failure).reason() == "TimeoutError"
    assert plant.outbox.count_pending() == len(told)


def test_many_rejected_alerts_are_kept_and_do_not_hold_up_later_ones(
    plant_with, receiver, wait, monkeypatch
):
    receiver.replies = [(400, "", {})] * 10_000
    receiver.listen()
    plant, _, post = plant_with(webhook(receiver))
    rejected = post(BLIPS).events
    assert len(rejected) > 25
    eventually(lambda: plant.outbox.couriers[0].failures == len(rejected))
    monkeypatch.setattr("eigenlens.service.notify.outbox._PAUSES", (0.01,))
    receiver.replies = []
    wait(301)  # all of them are due again, and older
    later = post(FAULTY, name="b").events
    eventually(lambda: len(receiver.alerts) > len(later))
    assert [alert["stream"] for alert in receiver.alerts[: len(later) + 1]] == ["b"] * len(
        later
    ) + ["a"]
    settled(plant)
    assert len(receiver.alerts) == len(rejected) + len(later)


@pytest.mark.parametrize("form", [str, lambda s: formatdate(time.time() + s + 1, usegmt=True)])
def test_retry_after_is_honoured(plant_with, receiver, form):
    receiver.listen()
    plant, _, post = plant_with(webhook(receiver))
    post(FAULTY[:1])
    receiver.replies = [(429, "", {"Retry-After": form(1)})]
    post(FAULTY[1:200])
    settled(plant)
    assert receiver.attempts[1] - receiver.attempts[0] > 0.6


@pytest.mark.parametrize(
    ("body", "taken"),
    [
        ('{"errcode": 300001, "errmsg": "no msgtype"}', False),
        ('{"code": 19002, "msg": "params error"}', False),
        ('{"errcode": 0}', True),
        ('{"code": 200, "msg": "stored"}', True),
        ('{"code": 10000, "msg": "Success"}', True),
        ("ok", True),
    ],
)
def test_a_refusal_under_status_200_keeps_the_alert(
    plant_with, client_of, receiver, caplog, body, taken
):
    receiver.thanks = (200, body, {})
    receiver.listen()
    plant, _, post = plant_with(webhook(receiver))
    told, (courier,) = post(FAULTY[:200]).events, plant.outbox.couriers
    eventually(lambda: courier.delivered + courier.failures == len(told))
    assert plant.outbox.count_pending() == (0 if taken else len(told))
    for shown in (caplog.text, client_of(plant).get("/").text):
        assert ("give its address to --notify" in shown) != taken


@pytest.mark.parametrize("service", CHATS)
def test_a_chat_gets_an_alert_after_refusing_it(plant_with, people, receiver, caplog, service):
    address, code = CHATS[service]
    receiver.replies = [(200, json.dumps({code: 310000}), {}) if code else (500, "", {})]
    if service == "Slack":
        receiver.thanks = (200, "ok", {})
    receiver.listen()
    plant, db, post = plant_with(*people(f"high={address}"))
    event = post(FAULTY[:115]).events[-1]
    assert "s3cret" not in "".join(db.iterdump())
    settled(plant)
    (sent,) = [json.dumps(alert, ensure_ascii=False) for alert in receiver.alerts]
    assert f"a #{event['id']}" in sent.replace("\\\\", "")
    assert "pages.test/?stream=a" in sent.replace("\\\\", "")
    assert ("are waiting" in caplog.text, "s3cret" in caplog.text) == (True, False)


@pytest.mark.parametrize(("status", "pause"), [(429, 60), (500, 0)])
def test_a_chat_that_limits_its_rate_is_left_alone(people, receiver, status, pause):
    receiver.listen()
    for chat in people(*(address for address, _ in CHATS.values())):
        receiver.replies = [(status, "{}", {})]
        assert chat.try_out("").pause == pause, chat.label


def test_people_get_alerts_of_their_severity_and_the_all_clears(plant_with, people, receiver):
    receiver.listen()
    plant, _, post = plant_with(*people("high=json://127.0.0.1", "json://127.0.0.1?:to=all"))
    calm = simulated(300, 2)
    silent = [row | {"level": None} for row in calm[200:250]]
    for rows in (FAULTY[:102], FAULTY[102:115], calm[115:200], silent, calm[250:]):
        post(rows)
        settled(plant)
    titles = {True: [], False: []}
    for alert in receiver.alerts:
        titles["to" in alert].append(re.sub(r" a #\d+:", "", alert["title"]))
    assert titles[False] == ["[High] Fault", "[All clear] Fault"]
    assert titles[True] == [
        "[Medium] Fault",
        "[All clear] Fault",
        "[Medium] Silent sensor",
        "[All clear] Silent sensor",
    ]


def test_after_an_outage_people_get_one_summary(plant_with, people, receiver):
    _, _, post = plant_with(*people("json://127.0.0.1"))
    post(simulated(415, 2, fault=np.r_[100:115, 400:415]))
    plant, _, post = plant_with(*people("json://127.0.0.1"))
    receiver.listen()
    settled(plant)
    (summary,) = receiver.alerts
    assert summary["title"] == "Summary of 2 events: 1 still open"
    assert summary["message"].startswith("[High] a #")


@pytest.mark.parametrize("ending", ["expires", "lifted"])
def test_a_shelf_holds_an_alert_back_until_it_ends(
    plant_with, client_of, people, receiver, wait, ending
):
    receiver.listen()
    plant, _, post = plant_with(*people("json://127.0.0.1"))
    post(FAULTY[:50])
    shelf = {"sensor": "入口温度", "minutes": 60}
    client_of(plant).post("/streams/a/shelve", json=shelf).raise_for_status()
    plant, _, post = plant_with(*people("json://127.0.0.1"))
    assert not any(event["alert"] for event in post(FAULTY[50:115]).events)
    plant.keep_watch(expect_rows=False)
    assert (plant.outbox.count_pending(), receiver.alerts) == (0, [])
    if ending == "lifted":
        client_of(plant).post("/streams/a/shelve", json=shelf | {"minutes": 0})
    else:
        wait(3601)
        plant.keep_watch(expect_rows=False)
    settled(plant)
    assert [alert["title"][:6] for alert in receiver.alerts] == ["[High]"]


def test_mail_arrives_with_users_text_as_text_and_a_test_can_be_sent(serve, model):
    from aiosmtpd.controller import Controller

    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (smtp := Controller(Inbox(), "127.0.0.1", port, server_hostname="localhost")).start()
    try:
        address = f"high=mailto://127.0.0.1:{port}?from=plant@example.com&to=shift@example.com"
        server = serve(model, "--public-url", "https://plant.test/room", EIGENLENS_NOTIFY=address)
        assert "E-Mail" in server.client.post("/alerts/test").raise_for_status().json()["detail"]
        event = server.post("一号线", FAULTY[:115])["events"][-1]
        eventually(lambda: len(mails) == 2)
    finally:
        smtp.stop()
    assert server.client.post("/alerts/test").status_code == 502
    assert mails[1]["Subject"] == f"[High] 一号线 #{event['id']}: Fault"
    assert mails[1].get_content_type() == "text/plain"
    page = mails[1].get_content()
    assert "入口温度 (<script>" in page
    assert "https://plant.test/room/?stream=%E4%B8%80" in page
