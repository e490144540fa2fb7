import pytest

from tests.support import run


@pytest.fixture
def show(page, tmp_path):
    """Opens the page that `memory --html` writes for some data."""

    def open_plan(data, *flags):
        run("memory", "-", "--html", tmp_path / "plan.html", *flags, stdin=data)
        page.goto((tmp_path / "plan.html").as_uri())
        return page

    return open_plan
