// The table with a row for each host and a column for each site. Only the current page is rendered.

import { byId, el, show } from "./dom.js";
import { abridge, badge, count, hostLink, modeOf, number, stateOf } from "./format.js";

const PAGE = 25;
const URGENCY = { bad: 2, warn: 1 };

let listed = null;
let entries = [];
let clusters = [];
let page = 0;

export function showHosts(hosts, tags) {
  if (hosts === listed && tags.join() === clusters.join()) return;
  listed = hosts;
  clusters = tags;
  entries = hosts.map((host) => ({ host, urgency: urgency(host), text: searchText(host) }));
  entries.sort((one, other) => other.urgency - one.urgency);
  render();
}

/** The host to explain on Enter in the search box: the exact match, or else the first match. */
export function chosenHost() {
  const typed = byId("search").value.trim().toLowerCase();
  const found = matches();
  return (found.find((host) => host.host === typed) ?? found[0])?.host ?? typed;
}

export function changePage(step) {
  page = step ? page + step : 0;
  render();
}

function urgency(host) {
  const sites = host.sites.map((site) => URGENCY[stateOf(site)[0]] ?? 0);
  return 10 * (URGENCY[modeOf(host)[0]] ?? 0) + Math.max(host.notices.length ? 1 : 0, ...sites);
}

function searchText(host) {
  const sites = host.sites.map((site) => `${site.name}:${stateOf(site)[1].replaceAll(" ", "")} ${stateOf(site)[1]}`);
  const own = [host.host, host.namespace, host.strategy, modeOf(host)[1], host.cname];
  return [...own, ...host.addresses, ...host.notices, ...sites].join(" ").toLowerCase();
}

function matches() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return entries.filter(({ text }) => words.every((word) => text.includes(word))).map(({ host }) => host);
}

function render() {
  const found = matches();
  const last = Math.max(Math.ceil(found.length / PAGE) - 1, 0);
  page = Math.min(Math.max(page, 0), last);
  const shown = found.slice(page * PAGE, (page + 1) * PAGE);
  const others = shown.flatMap((host) => host.sites.map((site) => site.name)).sort();
  const sites = [...new Set([...clusters, ...others])];
  const head = ["Host", "Answer", ...sites].map((title) => el("th", { scope: "col" }, title));
  show("hosts", el("thead", el("tr", head)), el("tbody", shown.map((host) => row(host, sites))));
  show("count", caption(found.length, shown.length));
  byId("pages").hidden = last === 0;
  // `aria-disabled` is used because a `disabled` button loses the keyboard focus.
  byId("previous").ariaDisabled = page === 0;
  byId("next").ariaDisabled = page === last;
}

function caption(found, shown) {
  if (!entries.length) return "No hosts.";
  if (!found) return "No host matches. Press Enter to ask what that name gets.";
  const range = found > shown ? `${number(page * PAGE + 1)}–${number(page * PAGE + shown)} of ` : "";
  return `${range}${count(found, "host")}${found > 1 ? ", those in trouble first" : ""}.`;
}

function row(host, sites) {
  const about = [host.namespace, host.strategy, ...host.notices].join(" · ");
  return el(
    "tr",
    el("th", { scope: "row" }, hostLink(host.host), el("small", about)),
    el("td", badge(modeOf(host)), el("small", host.cname || abridge(host.addresses, 1))),
    sites.map((name) => cell(host.sites.find((site) => site.name === name))),
  );
}

function cell(site) {
  if (!site) return el("td.quiet", { title: "The host has no site here" }, "–");
  const known = site.stale || site.health === "Lost" ? ", last known" : "";
  const ready = site.endpoints || site.health === "NotReady" ? `${number(site.endpoints)} ready${known}` : "";
  return el("td", badge(stateOf(site)), el("small", ready));
}
