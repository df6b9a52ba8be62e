"""Fixtures that open HTML pages in the system's Chromium and Firefox."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver

from browsers import ChromiumTab, FirefoxTab

GECKODRIVER_DIRECTORY = Path(__file__).parents[3] / ".tools/geckodriver/bin"
"""Where `.ci/run` installs geckodriver."""


@pytest.fixture(scope="package")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("Chromium is not installed, so no page is tested in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def open_page(browser, tmp_path):
    """Yield `open_page(html, **context_options)`. Fail the test if a page makes a request or logs an error."""
    contexts, errors = [], []

    def open_page(html, **options):
        file = tmp_path / f"page{len(contexts)}.html"
        file.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on(
            "request", lambda request: request.url.startswith(tmp_path.as_uri()) or errors.append(request.url)
        )
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="package")
def firefox():
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    driver_path = shutil.which("geckodriver", path=f"{os.environ['PATH']}{os.pathsep}{GECKODRIVER_DIRECTORY}")
    if not executable or not driver_path:
        pytest.skip(
            "Firefox or geckodriver is not installed, so keys and read state are not tested in Firefox"
        )
    options = webdriver.FirefoxOptions()
    options.binary_location = executable
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    # This is Firefox's default, which geckodriver overrides.
    options.set_preference("security.fileuri.strict_origin_policy", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        driver.set_window_size(1280, 800)
        yield driver


@pytest.fixture(params=["chromium", "firefox"])
def browser_tab(request, tmp_path):
    """A `BrowserTab` with empty storage. Firefox keeps a separate storage for each file path."""
    if request.param == "firefox":
        return FirefoxTab(request.getfixturevalue("firefox"), tmp_path)
    return ChromiumTab(request.getfixturevalue("open_page")(""), tmp_path)
