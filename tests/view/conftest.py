"""Running viewers, and a browser to look at them."""

import pytest
from view.browser import Page, start_browser
from view.client import Viewer
from view.invented import invented  # noqa: F401
from view.reports import crowd, generated, halo, made, story  # noqa: F401


@pytest.fixture(scope="session")
def view(prefix, tmp_path_factory):
    """view(report, *options) gives a viewer that runs until the tests end."""
    cache = tmp_path_factory.mktemp("cache")
    viewers = {}

    def viewer(report, *options):
        key = (report.path, options)
        if key not in viewers:
            viewers[key] = Viewer(prefix / "bin" / "trace", report.path, "--cache", cache, *options)
        return viewers[key]

    yield viewer
    for each in viewers.values():
        each.stop()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    driver = start_browser(tmp_path_factory.mktemp("profile"))
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    shown = Page(browser)
    yield shown
    assert shown.script_errors() == []
