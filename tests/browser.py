"""Debian's Chromium, for tests of the page."""

import shutil
from contextlib import contextmanager

from tests.support import require

DESKTOP, PHONE = 1200, 320


@contextmanager
def chromium():
    path = shutil.which("chromium")
    require(path, "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, width=DESKTOP):
    """A tab in which a script's error or a dialog fails the test."""
    page, problems = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    try:
        yield page
    finally:
        page.close()
    assert not problems
