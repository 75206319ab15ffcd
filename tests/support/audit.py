"""Whether a page is accessible in light and dark, and fits a phone."""

from importlib.resources import files
from pathlib import Path

_AXE = (files("axe_playwright_python") / "axe.min.js").read_text()
_AUDIT = Path(__file__).with_suffix(".js").read_text()


def problems_of(page):
    """Of the page as it stands. Leaves it dark and narrow."""
    return [
        f"{page.url} ({scheme}) {problem}"
        for scheme, is_phone in _on_each_screen(page)
        for problem in page.evaluate("audit.problems", is_phone)
    ]


def problems_in(page, html_by_name):
    """Of many pages, which are shown in turn in `page`, with their style sheets and without their scripts."""
    show_and_audit = "async ([html, isPhone]) => { await audit.show(html); return audit.problems(isPhone) }"
    return [
        f"{name} ({scheme}) {problem}"
        for scheme, is_phone in _on_each_screen(page)
        for name, html in html_by_name.items()
        for problem in page.evaluate(show_and_audit, [html, is_phone])
    ]


def _on_each_screen(page):
    page.evaluate(f"{_AXE};\n{_AUDIT};\nnull")
    for scheme, width in (("light", 1280), ("dark", 390)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        yield scheme, width == 390
