"""What a reader of a page sees."""

from tests.browser import DESKTOP, PHONE

_UNREADABLE = """() => [...document.querySelectorAll("main *")].filter((element) => {
    const hasText = [...element.childNodes].some((x) => x.nodeType === 3 && x.nodeValue.trim());
    if (!hasText || !element.checkVisibility()) return false;
    const box = element.getBoundingClientRect();
    const isCut = element.matches("td, th") && element.scrollWidth > element.clientWidth + 1;
    const isSmall = parseFloat(getComputedStyle(element).fontSize) < 12;
    return isCut || isSmall || box.left < 0 || box.right > innerWidth;
}).map((element) => element.outerHTML)"""


def words(page, selector):
    return " ".join(page.inner_text(selector).split())


def column(page, selector):
    return page.locator(selector).all_inner_texts()


def unfold(page, selector="main > details"):
    page.locator(selector).evaluate_all("all => all.forEach((x) => (x.open = true))")
    return page


def top(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def require_fit(page):
    for width in (PHONE, 700, DESKTOP):
        page.set_viewport_size({"width": width, "height": 800})
        assert not (found := page.evaluate(_UNREADABLE)), found
        assert page.evaluate("document.documentElement.scrollWidth") <= width
