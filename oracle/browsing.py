"""What the checks of the HTML pages share: a headless browser.

They need Playwright and a `chromium` on the PATH.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
HOSTILE = '</script><img src=x onerror="document.title=1"><!--'


class PageTest(unittest.TestCase):
    tool: Path
    browser: Browser

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def open_page(self, *words: object, status: int = 0) -> Page:
        """Opens the page that a command writes. It must raise no error and ask for nothing."""
        command = [str(word) for word in (self.tool, *words, "--html", "page.html")]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)

        page = self.browser.new_page(offline=True)
        self.addCleanup(page.close)
        address = (self.folder / "page.html").as_uri()
        errors: list[object] = []
        requests: list[str] = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        self.addCleanup(lambda: self.assertEqual((errors, requests), ([], [address])))
        page.goto(address)
        return page


def main(description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", type=Path, default=ROOT / "target/release/graphfrost")
    args, rest = parser.parse_known_args()
    chromium = shutil.which("chromium") or sys.exit("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        # Chromium's sandbox does not start for root.
        browser = playwright.chromium.launch(
            executable_path=chromium, chromium_sandbox=os.geteuid() != 0
        )
        PageTest.tool, PageTest.browser = args.tool.resolve(), browser
        tests = unittest.main(argv=[sys.argv[0], *rest], exit=False)
    return 0 if tests.result.wasSuccessful() else 1
