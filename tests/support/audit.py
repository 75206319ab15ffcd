"""Whether a page is accessible in light and dark, and fits a phone."""

from importlib.resources import files

_AXE = (files("axe_playwright_python") / "axe.min.js").read_text()
_SERIOUS = """async (rules) => (await axe.run(document, {resultTypes: ["violations"], ...rules})).violations
    .filter((found) => ["serious", "critical"].includes(found.impact))
    .map((found) => `${found.id}: ${found.nodes.map((node) => node.target).slice(0, 3)}`)"""
_THAT_COLOUR_OR_WIDTH_CAN_BREAK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]


def problems_of(page):
    """Leaves the page dark and narrow."""
    problems = []
    page.evaluate(f"{_AXE};\ndocument.querySelectorAll('main details').forEach(each => each.open = true)")
    for scheme, width, rules in (("light", 1280, {}), ("dark", 390, {"runOnly": _THAT_COLOUR_OR_WIDTH_CAN_BREAK})):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        problems += [f"{page.url} ({scheme}) {found}" for found in page.evaluate(_SERIOUS, rules)]
    if page.evaluate("document.documentElement.scrollWidth") > 390:
        problems.append(f"{page.url} is wider than a phone")
    return problems
