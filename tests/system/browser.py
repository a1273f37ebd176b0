"""Headless Chromium."""

import os
import shutil

from harness import eventually
from selenium import webdriver
from selenium.common.exceptions import NoAlertPresentException, StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                     "disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *["no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument("--" + flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(options=options, service=Service(shutil.which("chromedriver")))
        self.resize(1360, 900)

    def resize(self, width, height):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                             {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})

    def texts(self, selector):
        return self.execute_script("return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)",
                                   selector)

    def shows(self, *parts):
        """Waits until it does."""
        return eventually(lambda: all(part in self.texts("body")[0] for part in parts))

    def press(self, text):
        """The page may be drawn anew at any moment."""
        def tried():
            try:
                for each in self.find_elements(By.XPATH, f"//*[self::a or self::button][. = '{text}']")[:1]:
                    each.click()
                    return True
            except StaleElementReferenceException:
                return False

        eventually(tried)

    def alert_text(self):
        """Of the one that is open, which it closes."""
        try:
            text = self.switch_to.alert.text
        except NoAlertPresentException:
            return None
        self.switch_to.alert.accept()
        return text

    def type(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def problems(self):
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]
