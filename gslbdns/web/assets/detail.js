// The dialog that explains one name's answer. The name is in the URL, so the link can be shared.

import { explain } from "./api.js";
import { byId, el, focusLink, show } from "./dom.js";
import { change, drain, hold } from "./panels.js";
import { badge, hostHref, hostLink, modeOf, rows, stateOf } from "./format.js";

const dialog = byId("detail");
let host = "";
let client = "";

/** Opens the dialog if the URL's hash names a host, and closes it otherwise. */
export function syncDialogWithUrl() {
  const before = host;
  host = new URLSearchParams(location.hash.slice(1)).get("host") ?? "";
  client = byId("client").value = "";
  if (host) {
    show("detail-title", host);
    show("explanation", el("p.quiet", "Asking the replica"));
    if (!dialog.open) dialog.showModal();
  } else {
    dialog.close();
    // The browser cannot restore focus if the link that opened the dialog has been redrawn.
    const lost = document.activeElement === document.body || dialog.contains(document.activeElement);
    if (before && lost) focusLink(byId("hosts"), hostHref(before));
  }
}

export function clearUrlHash() {
  if (!host || dialog.open) return;
  history.pushState(null, "", location.pathname + location.search);
  syncDialogWithUrl();
}

export function chooseClient() {
  client = byId("client").value.trim();
}

export async function showDetail() {
  const asked = [host, client];
  if (!host) return;
  const found = await explain(...asked);
  if (asked[0] !== host || asked[1] !== client) return;
  show("explanation", found.error ? el("div.summary.warn", badge(["warn", found.error])) : describe(found));
}

function describe(found) {
  const { answer } = found;
  const tone = answer.rcode !== "NOERROR" ? "bad" : found.mode ? modeOf(found)[0] : "idle";
  const facts = [answer.rcode, answer.ttl > 0 && `TTL ${answer.ttl} s`, found.client && `for ${found.client}`];
  return [
    el(`div.summary.${tone}`, badge([tone, found.summary]), el("ul", el("li", el("small", facts.filter(Boolean).join(" · "))))),
    part("Why", found.reasons, sentences),
    part("Notices", found.notices.map((notice) => notice.message), sentences),
    part("Sites", found.sites, list(site)),
    part("Fixed records", answer.records, list((record) => el("code", `${record.type} ${record.data}`))),
    part("Drains", found.drains, list(drain)),
    part("Holds", found.holds, list(hold)),
    part("Other nameservers", found.agreement, list(agreement)),
    part("Recent changes, UTC", found.changes.toReversed(), list((each) => change(each))),
    part("Similar names", found.nearest, list(hostLink)),
  ];
}

const part = (title, items, render) => el("section", items.length > 0 && [el("h3", title), render(items)]);

const list = (render) => (items) => rows(items, 100, render);

const sentences = (items) => el("ul.reasons", items.map((text) => el("li", text)));

const site = (each) => [
  el("div.bar", el("span", el("b", each.name), " ", el("code.quiet", each.addresses.join(" "))), badge(stateOf(each))),
  el("p", each.summary),
  sentences(each.rank && each.rank !== "Healthy" ? [...each.reasons, `Its rank is ${each.rank}.`] : each.reasons),
];

function agreement({ cluster, boot, agrees }) {
  const state = agrees === null ? ["idle", "Not known"] : agrees ? ["good", "Agrees"] : ["warn", "May differ"];
  return el("div.bar", el("span", el("b", cluster), " ", el("code.quiet", boot.slice(0, 6))), badge(state));
}
