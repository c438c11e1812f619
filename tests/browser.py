"""Helpers for the tests of the review page, in Chromium and Firefox."""

import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from sample_model import TRIPLE
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from kgcomplete.io import read_decisions

CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
ERROR_COLUMNS = [*TRIPLE, "error_probability", "reason", "replacement_head", "replacement_tail"]
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
DESKTOP = (1280, 800)


def find_program(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {names[0]} on PATH")
    return path


def start_chromium(download_directory):
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "chromium-browser", "google-chrome")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": download_directory})
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def start_firefox(download_directory):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", download_directory)
    options.set_preference("browser.download.alwaysOpenPanel", False)
    # The driver would turn this off. As for users, each local file then has a storage of its own.
    options.set_preference("security.fileuri.strict_origin_policy", True)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


class Browser:
    def __init__(self, name, config):
        directory = tempfile.TemporaryDirectory()
        config.add_cleanup(directory.cleanup)
        self.name, self.download_directory, self.errors = name, Path(directory.name), []
        self.driver = {"chromium": start_chromium, "firefox": start_firefox}[name](directory.name)
        config.add_cleanup(self.driver.quit)
        self.driver.script.add_javascript_error_handler(self.errors.append)
        self.resize(*DESKTOP)

    def open(self, path):
        self.driver.get(Path(path).absolute().as_uri())

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport=viewport)

    def run_script(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run_script(script, selector)

    def get_text(self, selector):
        [text] = self.get_texts(selector)
        return text

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def choose(self, selector, value):
        """Choose an option, and give the keys back to the list."""
        Select(self.find(selector)).select_by_value(value)
        self.run_script("document.getElementById('list').focus()")

    def wait_until(self, condition):
        WebDriverWait(self.driver, timeout=30, poll_frequency=0.02).until(lambda _: condition())

    def swap_storage(self, items):
        """Replace the open page's storage, as another browser would have it, and return the old."""
        return self.run_script(
            "const old = { ...localStorage }; localStorage.clear();"
            "Object.assign(localStorage, arguments[0]); return old",
            items,
        )

    def export(self, path="decisions.csv"):
        """Download the decisions to ``path``, and return the label of each triple."""
        self.press("e")
        download = self.download_directory / "decisions.csv"
        # Firefox creates an empty file first, and both browsers a temporary one beside it.
        self.wait_until(
            lambda: (
                os.listdir(self.download_directory) == [download.name] and download.stat().st_size
            )
        )
        rows = read_decisions(shutil.move(download, path)).to_dict("records")
        return {(row["head"], row["relation"], row["tail"]): row["label"] for row in rows}


def build_errors(*rows):
    return pd.DataFrame(rows, columns=ERROR_COLUMNS)


def format_rows(table):
    """Return the text of the list's row for each triple."""
    return [" ".join(names) for names in table[[f"{role}_name" for role in TRIPLE]].to_numpy()]
