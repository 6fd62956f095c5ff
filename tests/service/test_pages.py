"""The control room in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser import DESKTOP, PHONE, chromium, visit  # noqa: F401
from tests.chinese import english_in
from tests.service.serving import eventually, simulated

TOKEN = "a-token-for-these-tests"
FAULTY = simulated(400, 2, fault=slice(200, None))
MARKUP = "<img src=x onerror=\"document.title='x'\"> 已检查"
expect.set_options(timeout=30_000)


def update(page):
    page.evaluate("refresh()")


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_every_page_fits_keeps_text_as_text_and_asks_no_other_host(server, visit, size):  # noqa: F811
    name = f"一号线{size[0]}"
    event = server.post(name, FAULTY)["events"][-1]["id"]
    server.client.post(f"/streams/{name}/events/{event}/acknowledge", json={"comment": MARKUP})
    seen = visit(server.address, size)
    for path in ("", f"?stream={name}", f"?stream={name}&event={event}", f"history?stream={name}"):
        seen.page.goto(f"{server.address}/{path}")
        update(seen.page)
        assert MARKUP in seen.page.inner_text("main")
        assert (seen.page.locator("main img, main script").count(), seen.overflows) == (0, False)
        assert "Alarm" in seen.page.title()
    seen.page.goto(f"{server.address}/docs")
    assert "POST /streams/{name}/rows" in seen.page.inner_text("body")
    assert seen.errors == []
    assert all(request.startswith(server.address) for request in seen.requests)


def test_a_shift_works_through_a_restart(serve, model, chromium, tmp_path):  # noqa: F811
    server = serve(model, "--rolling", tmp_path, EIGENLENS_TOKEN=TOKEN)
    server.client.headers["Authorization"] = f"Bearer {TOKEN}"
    login = {"username": "", "password": TOKEN}
    with chromium.new_context(
        http_credentials=login, viewport={"width": 375, "height": 400}
    ) as context:
        page = context.new_page()
        page.goto(server.address)
        assert "No rows have arrived yet" in page.inner_text("main")
        server.post("line", FAULTY[:300])
        expect(page).to_have_title(re.compile("Alarm"))  # by its own timer

        comment = page.locator("#open-events").get_by_label("Comment").first
        comment.fill("half a thou")
        page.evaluate("scrollBy(0, 40)")
        place = comment.bounding_box()["y"]
        server.post("line", FAULTY[300:])
        server.kill()
        update(page)
        expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
        assert "Connection lost" in page.title()
        server.start().client.headers["Authorization"] = f"Bearer {TOKEN}"
        update(page)
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.locator("#open-events")).to_contain_text("at 2026-03-01 06:39:00")
        assert page.evaluate("scrollY") > 0
        assert comment.bounding_box()["y"] == pytest.approx(place, abs=1)
        page.keyboard.type("ght\n")
        expect(page.locator("#open-events q")).to_have_text("half a thought")

        page.locator("#open-events a").first.click()
        page.get_by_role("button", name="Shelve event").click()
        expect(page.locator("#history")).to_contain_text("Shelved until")
        page.get_by_role("button", name="Unshelve").click()
        page.get_by_role("button", name="Shelve sensor").first.click()
        expect(page.locator("#remarks")).to_contain_text("Shelved: 入口温度")

        page.get_by_role("link", name="line", exact=True).click()
        page.get_by_role("link", name="1 hour").click()
        page.get_by_label("Sensor", exact=True).select_option("level")
        expect(page).to_have_url(re.compile("period=1h.*sensor=level"))
        page.get_by_text("Accept a range").click()
        page.locator("#accept").get_by_label("From").fill("noon")
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#accept output")).to_contain_text("is no time")
        page.locator("#accept").get_by_label("From").fill("2026-03-01 04:00")
        page.get_by_role("button", name="Accept").click()
        page.get_by_role("button", name="Restore").click()
        expect(page.locator("#actions")).to_contain_text("Restored version 1")
        assert "The rolling model keeps" in page.inner_text("#rolling")
    assert server.get("/streams/line/versions")["versions"][1]["rows"] == 160
    actions = [entry["action"] for entry in server.get("/streams/line/actions")["actions"]]
    assert actions == ["shelved", "accepted", "restored"]


def test_a_draft_outlives_its_event_and_the_language_is_remembered(server, visit):  # noqa: F811
    server.post("brief", FAULTY[:220])
    page = visit(f"{server.address}/?stream=brief").page
    page.locator("#open-events").get_by_label("Comment").first.fill("draft")
    server.post("brief", simulated(100, 2, start=220))
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".gone").get_by_label("Comment")).to_have_value("draft")
    page.reload()
    assert page.get_attribute("html", "lang") == "zh"


def test_a_server_in_chinese_has_no_english_in_pages_alerts_or_errors(serve, model, receiver):
    receiver.listen()
    server = serve(model, "--lang", "zh", "--webhook", f"http://{receiver.host}")
    event = server.post("A", FAULTY)["events"][-1]["id"]
    assert "请检查" in json.dumps(eventually(lambda: receiver.alerts), ensure_ascii=False)
    server.client.post(f"/streams/A/events/{event}/shelve", json={"minutes": 5}).raise_for_status()
    paths = ("/", "/?stream=A", f"/?stream=A&event={event}", "/history", "/?stream=B", "/docs")
    pages = [server.client.get(path).text for path in paths]
    assert all('<html lang="zh">' in page for page in pages)
    names = {"English", "flow", "level", "valve", "speed", "load", "time", "null", "http"}
    description = {"script", "document", "title", "inlet", "probe", "Prometheus"}
    assert english_in("".join(pages) + server.log, page=True) <= names | description
    assert english_in(server.client.post("/streams/A/rows", json=[]).json()["detail"]) == set()
    assert "Overview" in server.client.get("/?lang=en").text


def test_the_reference_gives_the_token_and_a_row_that_is_taken(server):
    openapi = server.get("/openapi.json")
    assert openapi["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    body = openapi["paths"]["/streams/{name}/rows"]["post"]["requestBody"]
    (row,) = server.post("example", body["content"]["application/json"]["example"])["rows"]
    assert (row["scored"], row["alarm"]) == (True, False)
