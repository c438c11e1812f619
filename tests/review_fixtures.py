"""The browsers, and one review page of the sample model that each test gets a copy of."""

import shutil
from functools import cache

import pytest
from browser import Browser

import kgcomplete as kg

get_browser = cache(Browser)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, tmp_path, monkeypatch):
    """A browser with empty storage. A script error or a request fails the test."""
    monkeypatch.chdir(tmp_path)
    browser = get_browser(request.param, request.config)
    browser.errors.clear()
    yield browser
    requests = browser.run_script("return performance.getEntriesByType('resource')")
    browser.swap_storage({})
    assert not requests
    assert not browser.errors


@cache
def _build_page(directory, model):
    suggestions = kg.predict_missing(model, 60)
    kg.write_review(model, directory / "review.html", suggestions)
    return directory / "review.html", suggestions


@pytest.fixture
def suggestions(model, tmp_path_factory):
    return _build_page(tmp_path_factory.getbasetemp(), model)[1]


@pytest.fixture
def page(browser, model, tmp_path_factory):
    """The browser, with the page of ``suggestions`` open as ``review.html``."""
    browser.open(shutil.copy(_build_page(tmp_path_factory.getbasetemp(), model)[0], "review.html"))
    return browser
