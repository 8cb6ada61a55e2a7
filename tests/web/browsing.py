"""Opens the status page in Chromium, and measures what is drawn."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

TIMEOUT_MS = 90_000
expect.set_options(timeout=TIMEOUT_MS)

_TEXT_NODES = """
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() && node.parentElement.checkVisibility()) nodes.push(node);
  }
"""

_CLIPPED = """
  return nodes.filter((node) => {
    const range = new Range();
    range.selectNode(node);
    const text = range.getBoundingClientRect();
    const box = node.parentElement.closest("td, th, .card, dialog, body").getBoundingClientRect();
    return text.left < Math.max(box.left, 0) - 1
      || text.right > Math.min(box.right, innerWidth) + 1;
  }).map((node) => node.data);
"""

_COLOURS = """
  return nodes.map((node) => {
    const styles = [];
    for (let at = node.parentElement; at; at = at.parentElement) styles.push(getComputedStyle(at));
    const channels = (colour) => colour.match(/[0-9.]+/g).map(Number);
    const ground = styles.map((style) => channels(style.backgroundColor)).find((c) => c[3] !== 0);
    const opacity = styles.reduce((product, style) => product * style.opacity, 1);
    return [node.data, channels(styles[0].color), ground, opacity];
  });
"""


@contextmanager
def status_page(browser, replica):
    """Also checks that no script fails, the policy holds, and nothing else is contacted."""
    with browser.new_context() as context:
        context.set_default_timeout(TIMEOUT_MS)
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or errors.append(m.text))
        page.on("request", lambda request: urls.append(request.url))
        policy = page.goto(replica.url).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        expect(page.locator("#updated")).to_contain_text("Live")
        yield page
    assert errors == []
    assert all(url.startswith(replica.url + "/") for url in urls)


def search(page, text, *, enter=False):
    page.locator("#search").fill(text)
    if enter:
        page.keyboard.press("Enter")


def close_dialog(page):
    """A closed dialog keeps its text, so that text does not show that it has opened again."""
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("#host="))


def clipped(within):
    """The texts that reach outside their cell, their card or the screen."""
    return within.evaluate(f"(root) => {{ {_TEXT_NODES} {_CLIPPED} }}")


def least_contrast(within):
    """The lowest contrast ratio (WCAG 2, success criterion 1.4.3) of any text, and that text."""
    ratios = []
    for text, ink, ground, opacity in within.evaluate(f"(root) => {{ {_TEXT_NODES} {_COLOURS} }}"):
        alpha = opacity * (ink[3] if ink[3:] else 1)
        seen = [alpha * ink[n] + (1 - alpha) * ground[n] for n in range(3)]
        ratios.append((contrast(seen, ground[:3]), text))
    return min(ratios)


def contrast(one, other):
    """The contrast ratio of two colours, each as red, green and blue from 0 to 255."""
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def luminance(colour):
    shares = [channel / 255 for channel in colour]
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
