"""One Chromium and one tab for all the page's tests, as opening either takes longer than most of them."""

import shutil

import pytest

_FLAGS = ["--disable-gpu", "--disable-quic"]
_LOCAL = ("http://127.0.0.1", "file:", "data:", "blob:")


@pytest.fixture(scope="package")  # no longer, as Playwright keeps an event loop running
def tab():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # the service's first job starts a process
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=path, args=_FLAGS).new_page()
        tab.faults = []
        tab.on("pageerror", lambda error: tab.faults.append(error))
        tab.on("request", lambda request: request.url.startswith(_LOCAL) or tab.faults.append(request.url))
        yield tab


@pytest.fixture
def page(tab):
    """Fails its test on a script error or a request to another machine."""
    tab.faults.clear()
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    assert tab.faults == []
