"""One interface to Chromium and Firefox, for the page tests that run in both.

Playwright drives only its own build of Firefox, so the system's is driven by Selenium and geckodriver.
"""

import time

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.05
_SELENIUM_KEYS = {"Space": Keys.SPACE, "Tab": Keys.TAB, "Home": Keys.HOME, "Enter": Keys.ENTER}
# Resolves once the scroll position has been the same for several frames.
_WAIT_FOR_SCROLL_END = """new Promise((resolve) => {
  let [lastY, frameCount] = [scrollY, 0];
  (function check() {
    [lastY, frameCount] = [scrollY, scrollY === lastY ? frameCount + 1 : 0];
    frameCount > 8 ? resolve() : requestAnimationFrame(check);
  })();
})"""


class BrowserTab:
    """A subclass provides `navigate`, `reload`, `go_back`, `evaluate`, `click` and `press_keys`."""

    def __init__(self, directory):
        self._directory = directory

    def open(self, html, file_name="change.html"):
        """Write `html` and load it in a new history entry, as if the user had regenerated the page."""
        path = self._directory / file_name
        path.write_text(html, encoding="utf-8")
        self.navigate("about:blank")
        self.navigate(path.as_uri())

    def wait_until(self, expression):
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not self.evaluate(expression):
            assert time.monotonic() < deadline, f"timeout: {expression}"
            time.sleep(_POLL_INTERVAL_SECONDS)

    def wait_for_scroll_end(self):
        self.evaluate(_WAIT_FOR_SCROLL_END)

    def map_elements(self, selector, expression):
        """Return the value of `expression` for each `element` that matches `selector`."""
        return self.evaluate(f"[...document.querySelectorAll(`{selector}`)].map((element) => {expression})")


class ChromiumTab(BrowserTab):
    def __init__(self, page, directory):
        super().__init__(directory)
        self._page = page
        self.navigate, self.reload, self.go_back = page.goto, page.reload, page.go_back
        self.evaluate, self.click = page.evaluate, page.click

    def press_keys(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)


class FirefoxTab(BrowserTab):
    def __init__(self, driver, directory):
        super().__init__(directory)
        self._driver = driver
        self.navigate, self.reload, self.go_back = driver.get, driver.refresh, driver.back

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def click(self, selector):
        self._driver.find_element(By.CSS_SELECTOR, selector).click()

    def press_keys(self, *keys):
        for key in keys:
            ActionChains(self._driver).send_keys(_SELENIUM_KEYS.get(key, key)).perform()
