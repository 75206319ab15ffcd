"""Whether a page is accessible in light and dark, and fits a phone."""

from importlib.resources import files

_AXE = (files("axe_playwright_python") / "axe.min.js").read_text()
# Rules that can only find something minor are left out, since their findings would be dropped.
_SERIOUS = """async (only) => {
    const minor = ["minor", "moderate"];
    const runOnly = only ?? axe._audit.rules
        .filter((rule) => rule.enabled !== false && !minor.includes(rule.impact))
        .filter((rule) => !rule.tags.some((tag) => axe._audit.tagExclude.includes(tag)))
        .map((rule) => rule.id);
    const {violations} = await axe.run(document, {runOnly, preload: false, reporter: "no-passes"});
    return violations
        .filter((found) => !minor.includes(found.impact))
        .map((found) => `${found.id}: ${found.nodes.map((node) => node.target).slice(0, 3)}`);
}"""
_THAT_COLOUR_OR_WIDTH_CAN_BREAK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]


def problems_of(page):
    """Leaves the page dark and narrow."""
    problems = []
    page.evaluate(f"{_AXE};\ndocument.querySelectorAll('main details').forEach(each => each.open = true)")
    for scheme, width, rules in (("light", 1280, None), ("dark", 390, _THAT_COLOUR_OR_WIDTH_CAN_BREAK)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        problems += [f"{page.url} ({scheme}) {found}" for found in page.evaluate(_SERIOUS, rules)]
    if page.evaluate("document.documentElement.scrollWidth") > 390:
        problems.append(f"{page.url} is wider than a phone")
    return problems
