import os
import shutil

import pytest
from hypothesis import settings

from aicpu_engine.ir.verifier import faults_of
from aicpu_engine.memory import estimate
from aicpu_engine.pipeline import prepare
from tests.support import serving

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AICPU_ENGINE_", "ASCEND_", "COLUMNS"))]:
    del os.environ[name]
# The tests start hundreds of processes, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session", autouse=True)
def verified_passes():
    """Check every model that a test reads, as it comes from its reader and after each pass."""
    passes_for = prepare.passes_for

    def checked(model, context):
        assert not list(faults_of(model)), "after reading"
        for step in passes_for(model, context):
            yield step
            assert not list(faults_of(model)), f"after {step.__name__}"

    def verified(step):
        def run(model, target):
            step(model, target)
            assert not list(faults_of(model)), f"after {step.__name__}"

        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(estimate, "COMPILER_PASSES", tuple(map(verified, estimate.COMPILER_PASSES)))
        patch.setattr(prepare, "passes_for", checked)
        yield


@pytest.fixture(scope="session")
def service():
    with serving() as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error or a request to another machine."""
    faults = []
    page = browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1", "file:", "data:", "blob:")
    page.route(lambda url: not url.startswith(local), lambda route: (faults.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert faults == []
