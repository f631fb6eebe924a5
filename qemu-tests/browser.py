"""Opens a flame-graph page in headless Chromium."""

import os
import shutil
from pathlib import Path
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,1100"""


def start_browser() -> Any:
    # Imported here, so that the quick tests can be collected where it is not installed.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service("chromedriver"), options=options)


def open_page(browser: Any, path: Path) -> float:
    """Returns the seconds from the start of loading until all of it was drawn."""
    from selenium.webdriver.support.ui import WebDriverWait

    browser.get(path.as_uri())
    ready = "return document.body.dataset.readyAfter"
    return (
        float(WebDriverWait(browser, 60, 0.05).until(lambda _: browser.execute_script(ready)))
        / 1000
    )
