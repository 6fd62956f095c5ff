"""Headless Chromium for tests of pages. Import the fixtures `chromium` and `visit` together."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

DESKTOP, PHONE = (1280, 900), (375, 800)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@dataclass
class Visit:
    """An open Playwright page, with its console errors and its requests for anything but itself."""

    page: Any
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    @property
    def overflows(self):
        """Whether the page as a whole scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")


def launch(playwright):
    """Start the Chromium on PATH. Without one a test skips, except in CI."""
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    return playwright.chromium.launch(executable_path=path, args=_FLAGS)


def open_page(browser, target, size=DESKTOP):
    """Load a file (a Path) or an address (a string)."""
    address = target.resolve().as_uri() if isinstance(target, Path) else target
    seen = Visit(browser.new_page(viewport={"width": size[0], "height": size[1]}))

    def requested(request):
        if request.url != address and not request.url.startswith("data:"):
            seen.requests.append(request.url)

    seen.page.on("console", lambda line: line.type == "error" and seen.errors.append(line.text))
    seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
    seen.page.on("request", requested)
    seen.page.goto(address)
    return seen


@pytest.fixture(scope="module")
def chromium():
    """One browser a module: Playwright holds the thread's event loop for as long as it runs."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """`visit(path or address, size=DESKTOP)` returns a `Visit`."""
    yield lambda target, size=DESKTOP: open_page(chromium, target, size)
    for context in chromium.contexts:
        context.close()
