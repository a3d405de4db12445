"""The report as someone reads it: through what is on the screen, the keys and the files that it saves."""

import base64
import io
import time

import numpy as np
from PIL import Image
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select, WebDriverWait

_ALL = "return [...document.querySelectorAll(arguments[0])]"


class Reader:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})

    def visit(self, page):
        self.browser.get(page.as_uri())
        self.settle()

    def settle(self):
        WebDriverWait(self.browser, 20, 0.02).until(lambda _: not self.all("[aria-busy=true]"))
        assert self.browser.get_log("browser") == []  # no script error, and nothing that the page's policy blocked

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        """Of the elements that are not hidden."""
        script = f"{_ALL}.filter(own => !own.closest('[hidden]')).map(own => own.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def column(self, table, title):
        place = self.texts(f"#{table} table:not(.quality) th").index(title) + 1
        return self.texts(f"#{table} td:nth-child({place})")

    def click(self, section, text):
        self.browser.find_element(
            "xpath", f"//*[@id='{section}']//*[self::button or self::label][contains(., '{text}')]"
        ).click()
        self.settle()

    def click_picture(self, canvas, across, down):
        """At shares of its width and height."""
        (element,) = self.all(canvas)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        offset = (across - 0.5) * element.rect["width"], (down - 0.5) * element.rect["height"]
        ActionChains(self.browser, 0).move_to_element_with_offset(element, *offset).click().perform()
        self.settle()

    def choose(self, name, option):
        Select(self.all(f"#review [name={name}]")[0]).select_by_visible_text(option)

    def press(self, *keys):
        ActionChains(self.browser, 0).send_keys(*keys).perform()
        self.settle()

    def filter(self, table, text):
        (box,) = self.all(f"#{table} input[type=search]")
        box.clear()
        box.send_keys(text)

    def pictures(self, section="review"):
        """What each canvas shows, as RGBA. What lies beside the image is transparent."""
        script = f"{_ALL}.map(canvas => canvas.toDataURL())"
        urls = self.browser.execute_script(script, f"#{section} canvas")
        return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))).astype(int) for url in urls]

    def saved_marks(self):
        (file := self.downloads / "marks.csv").unlink(missing_ok=True)
        self.click("review", "Save marks.csv")
        for _ in range(500):
            if file.exists() and file.stat().st_size:
                return file
            time.sleep(0.02)
        raise TimeoutError("no marks were saved")


def image_in(picture, shape):
    """The red of a canvas at the middle of each of the image's pixels."""
    opaque = picture[..., 3] == 255
    spans = [np.flatnonzero(opaque.mean(1 - axis) > 0.2) for axis in (0, 1)]
    return picture[
        np.ix_(
            *(span[((np.arange(n) + 0.5) * len(span) / n).astype(int)] for span, n in zip(spans, shape, strict=True))
        )
    ][..., 0]


def places_of(picture, colour, within=40):
    """Rows and columns, as shares of the canvas."""
    return (
        np.argwhere((np.abs(picture[..., :3] - colour).max(2) < within) & (picture[..., 3] > 200)) / picture.shape[:2]
    )
