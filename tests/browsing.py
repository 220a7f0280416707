"""Fixtures for tests in headless Chromium. Name this module in `pytest_plugins`."""

import shutil

import pytest
from exports import write_unlabelled
from playwright.sync_api import sync_playwright

from cellmorph_cli.cells.databases import Databases

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

SEEN = """(node, share) => {
    const { left, right, top, height } = node.getBoundingClientRect();
    const reach = (share * height) / 2 - 2;
    return height > 0 && [-reach, reach].every((offset) =>
        node.contains(document.elementFromPoint((left + right) / 2, top + height / 2 + offset)));
}"""


@pytest.fixture(scope="session")
def chromium():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def browser_context(chromium):
    """With storage of its own."""
    context = chromium.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    yield context
    context.close()


class Review:
    """A page as its reviewer sees it."""

    def __init__(self, page):
        self.page = page
        self.agrees, self.questions = True, []
        page.on("dialog", self._answer)

    def _answer(self, dialog):
        self.questions.append(dialog.message)
        dialog.accept() if self.agrees else dialog.dismiss()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def gallery(self, number):
        return self.page.locator(f".gallery[data-target='{number}']")

    def tiles(self, number):
        return self.gallery(number).locator(".tile")

    def sizes(self):
        pairs = self.page.locator(".gallery").evaluate_all(
            "all => all.map(g => [+g.dataset.target, g.querySelectorAll('.tile').length])"
        )
        return dict(pairs)

    def reviewed(self):
        return int(self.page.text_content("#progress").split()[0])

    def selected(self):
        return self.page.locator(".tile[aria-selected='true']")

    def text(self, selector):
        return self.page.text_content(selector)

    def sees(self, selector, share=1):
        """Whether that much of the element's height is on screen, with nothing over it."""
        return self.page.locator(selector).evaluate(SEEN, share)

    def scroll_to_end(self):
        self.page.evaluate("byId('galleries').scrollTop = 1e6")

    def differential(self):
        rows = self.page.locator(".line").evaluate_all(
            "all => all.map(row => [...row.cells].map(c => c.textContent).filter(Boolean))"
        )
        return rows, self.page.locator("#review li").all_text_contents()

    def save(self, path, button="#save"):
        with self.page.expect_download() as download:
            self.page.click(button)
        download.value.save_as(path)
        return Databases([path]).cells()


@pytest.fixture
def review(browser_context, run, tmp_path):
    """Makes and opens a page. It must raise no error and ask for nothing but itself."""
    faults = []

    def review(*arguments, name="review.html", code=0, script=None, size=None):
        if arguments:
            run("report", *arguments, "-o", name, "-j", 1, code=code)
        page, url = browser_context.new_page(), (tmp_path / name).as_uri()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        if size:
            page.set_viewport_size(size)
        if script:
            page.add_init_script(script)
        page.goto(url)
        return Review(page)

    yield review
    assert faults == []


@pytest.fixture
def predicted(synthetic, synthetic_model, tmp_path):
    """The arguments for four unlabelled cells of each of classes 1 to 5."""
    return write_unlabelled(tmp_path / "slide.xml", synthetic), "-l", synthetic_model
