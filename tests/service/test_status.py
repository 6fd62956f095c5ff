from tests.browser import PHONE, chromium, visit  # noqa: F401
from tests.service.serving import simulated

TOKEN = "a-token-for-these-tests"
FAULTY = simulated(300, 2, fault=slice(200, None))


def test_the_page_names_the_sensor_and_keeps_users_text_as_text(server, visit):  # noqa: F811
    server.post("一号线", FAULTY)
    seen = visit(f"{server.address}/?stream=%E4%B8%80%E5%8F%B7%E7%BA%BF", PHONE)
    text = seen.page.inner_text("body")
    assert "Sensors to check" in text
    assert "入口温度 (<script>document.title='x'</script> inlet probe)" in text
    assert seen.page.locator("svg").count() == 1
    assert (seen.errors, seen.requests, seen.overflows) == ([], [], False)


def test_the_reference_loads_nothing_else(server, visit):  # noqa: F811
    seen = visit(f"{server.address}/docs")
    assert "POST /streams/{name}/rows" in seen.page.inner_text("body")
    assert (seen.errors, seen.requests) == ([], [])


def test_with_a_token_the_page_still_refreshes_itself(serve, model, chromium, tmp_path):  # noqa: F811
    server = serve(model, "--rolling", tmp_path, EIGENLENS_TOKEN=TOKEN)
    server.client.headers["Authorization"] = f"Bearer {TOKEN}"
    with chromium.new_context(http_credentials={"username": "", "password": TOKEN}) as context:
        page = context.new_page()
        page.goto(server.address)
        assert "No rows have arrived yet" in page.inner_text("body")
        server.post("line", FAULTY)
        page.get_by_role("heading", name="Rolling model of line").wait_for(timeout=60_000)
        assert "Check 入口温度" in page.inner_text("body")


def test_a_form_on_another_site_cannot_acknowledge_an_event(server, visit):  # noqa: F811
    event = server.post("forged", FAULTY)["events"][-1]["id"]
    action = f"{server.address}/streams/forged/events/{event}/acknowledge"
    page = visit("about:blank").page
    page.set_content(f'<form method="post" action="{action}"><button>Go</button></form>')
    with page.expect_response(action) as answer:
        page.click("button")
    assert answer.value.status == 403
    assert server.get("/streams/forged/events", acknowledged=True)["events"] == []
