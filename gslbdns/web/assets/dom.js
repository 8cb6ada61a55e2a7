// Builds and updates elements. A string always becomes a text node, and is never parsed as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `el("td.quiet", {title: "…"}, "text", child)`. Attributes are optional; false children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Replaces an element's children, but reuses unchanged nodes so that selection and focus survive. */
export function show(id, ...children) {
  const target = byId(id);
  const link = target.contains(document.activeElement) && document.activeElement.getAttribute("href");
  patchChildren(target, el("div", children));
  if (link && !target.contains(document.activeElement)) focusLink(target, link);
}

export function focusLink(within, href) {
  within.querySelector(`a[href="${CSS.escape(href)}"]`)?.focus({ preventScroll: true });
}

function patchChildren(target, model) {
  const wanted = [...model.childNodes];
  while (target.childNodes.length > wanted.length) target.lastChild.remove();
  wanted.forEach((node, index) => {
    const old = target.childNodes[index];
    if (!old) target.append(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patchChildren(old, node);
    else old.replaceWith(node);
  });
}
