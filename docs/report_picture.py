"""Makes report.jpg, the README's picture, from `roadtell demo`. It needs Chromium and the `dev` extra."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import roadtell
from roadtell.cli import main

PICTURE = Path(__file__).with_name("report.jpg")


def screenshot(results: Path) -> bytes:
    worst = roadtell.read_results(results / "events.json").ranked()[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 1000}, color_scheme="light")
        page.goto(f"{(results / 'report.html').as_uri()}#event-{worst.id}")
        page.wait_for_function("() => document.querySelector('#detail video').readyState == 4")
        page.wait_for_timeout(3000)  # for the player's spinner to fade
        box = page.locator("#review").bounding_box()
        assert box is not None
        return page.screenshot(clip={"x": 0, "y": box["y"] - 8, "width": 1280, "height": box["height"] + 16})


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        if status := main(["demo", "--out", folder]):
            raise SystemExit(status)
        picture = Image.open(io.BytesIO(screenshot(Path(folder))))
    picture.convert("RGB").save(PICTURE, quality=85, subsampling=0, optimize=True)
