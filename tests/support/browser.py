"""A panel, and Chromium to work it by touch."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from notesort.tools.children import child
from support import tool

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TOUCH_SCREEN = {"viewport": {"width": 800, "height": 480}, "has_touch": True}


@contextmanager
def panel(*options):
    with child("panel", "--port", "0", *options) as process:
        yield process.stdout.readline().strip()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)
        yield browser
        browser.close()
