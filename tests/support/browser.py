"""Chromium, for the tests of script, layout and accessibility."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright


def _executable(playwright):
    # The shell comes first: it opens a page in less than half the time.
    usual = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    for name in (os.environ.get("GREENROOM_TEST_CHROMIUM", ""), *usual):
        if found := shutil.which(name):
            return found
    if not Path(playwright.chromium.executable_path).exists():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not Path(playwright.chromium.executable_path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "No Chromium: install it, or set GREENROOM_TEST_CHROMIUM."
        )
    return playwright.chromium.executable_path


@contextmanager
def _running(loop):
    """Playwright leaves its event loop marked as running, which would break any other test that starts one."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def chromium():
    """The browser, and the event loop that drives it."""
    expect.set_options(timeout=60_000)
    with _running(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
    try:
        with _running(loop):
            launched = playwright.chromium.launch(executable_path=_executable(playwright))
        yield launched, loop
    finally:
        with _running(loop):
            playwright.stop()


@pytest.fixture
def browser(chromium, monkeypatch):
    launched, loop = chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with _running(loop):
        yield launched
        # Django keeps other connections while a loop runs.
        connections.close_all()


@contextmanager
def signed_in_page(browser, link):
    """A script error, a breach of the security policy or a 500 fails the test."""
    with browser.new_context() as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.on("response", lambda response: response.status >= 500 and trouble.append(response.url))
        page.goto(link)
        yield page
    assert trouble == []


@pytest.fixture
def page(api, browser):
    with signed_in_page(browser, api.sign_in_link()) as opened:
        yield opened


def redrawn(page, act):
    """Do something that redraws the form, and wait until the new form is live."""
    page.locator("#editor").evaluate("form => form.dataset.old = ''")
    act()
    expect(page.locator("#editor:not([data-old], .htmx-added, .htmx-settling)")).to_be_visible()


def press(page, name, within=None):
    redrawn(page, (within or page).get_by_role("button", name=name).last.click)
