// Runs in the page, after axe-core.
window.audit = (() => {
  const MINOR = ["minor", "moderate"];
  // Rules that can only find something minor are left out, since their findings would be dropped.
  const SERIOUS = axe._audit.rules
    .filter((rule) => rule.enabled !== false && !MINOR.includes(rule.impact) && rule.id !== "color-contrast")
    .filter((rule) => !rule.tags.some((tag) => axe._audit.tagExclude.includes(tag)))
    .map((rule) => rule.id);
  const THAT_COLOUR_OR_WIDTH_CAN_BREAK = ["link-in-text-block", "scrollable-region-focusable"];
  const measuredLooks = new Set();

  async function violations(context, runOnly) {
    const found = await axe.run(context, { runOnly, preload: false, reporter: "no-passes" });
    return found.violations
      .filter((violation) => !MINOR.includes(violation.impact))
      .map((violation) => `${violation.id}: ${violation.nodes.map((node) => node.target).slice(0, 3)}`);
  }

  function showsText(element) {
    const isText = (node) => node.nodeType === Node.TEXT_NODE && /\w\w/.test(node.data);
    const hasText = element.matches("input, select, textarea") || [...element.childNodes].some(isText);
    return hasText && element.checkVisibility({ visibilityProperty: true });
  }

  // Contrast is by far the dearest rule, so it is measured once for each look: a kind of text on its backgrounds.
  function* textWithANewLook(parent, outerBackgrounds) {
    for (const element of parent.children) {
      const style = getComputedStyle(element);
      const own = `${style.backgroundColor} ${style.backgroundImage} ${style.opacity};`;
      const isClear = own === "rgba(0, 0, 0, 0) none 1;";
      const backgrounds = isClear ? outerBackgrounds : outerBackgrounds + own;
      const kind = [element.tagName, element.getAttribute("class"), element.type, element.disabled];
      const look = [backgrounds, style.color, style.fontSize, style.fontWeight, ...kind].join();
      if (!measuredLooks.has(look) && showsText(element)) {
        measuredLooks.add(look);
        yield element;
      }
      yield* textWithANewLook(element, backgrounds);
    }
  }

  async function problems(isPhone) {
    document.querySelectorAll("main details").forEach((each) => (each.open = true));
    const found = await violations(document, isPhone ? THAT_COLOUR_OR_WIDTH_CAN_BREAK : SERIOUS);
    const include = [...textWithANewLook(document, `${innerWidth} `)];
    if (include.length) found.push(...(await violations({ include }, ["color-contrast"])));
    if (isPhone && document.documentElement.scrollWidth > innerWidth) found.push("wider than a phone");
    return found;
  }

  // Puts another page in this one's place. Loading it instead would start axe cold, which costs more than the audit.
  async function show(html) {
    const next = new DOMParser().parseFromString(html, "text/html");
    const sheetsOf = (page) => [...page.querySelectorAll("link[rel=stylesheet]")];
    const addressesOf = (page) => sheetsOf(page).map((link) => link.getAttribute("href")).join();
    if (addressesOf(next) !== addressesOf(document)) {
      sheetsOf(document).forEach((link) => link.remove());
      const load = (link) =>
        new Promise((onload, onerror) => document.head.append(Object.assign(link, { onload, onerror })));
      await Promise.all(sheetsOf(next).map(load));
    }
    document.head.querySelectorAll(":not(link)").forEach((each) => each.remove());
    document.head.append(...next.head.querySelectorAll("title, meta"));
    document.documentElement.lang = next.documentElement.lang;
    document.body.replaceWith(next.body);
  }

  return { problems, show };
})();
