// The summary at the top of the page: one sentence for each problem, worst first.

import { el, show } from "./dom.js";
import { abridge, badge, count, modeOf } from "./format.js";

export function showSummary(info, hosts, ledger) {
  const found = [...findings(info, hosts, ledger)];
  const normal = hosts.length
    ? ["good", `${count(hosts.length, "host is", "hosts are")} answered normally.`]
    : ["idle", "No Gslb names a host yet."];
  const [first, ...rest] = found.length ? found : [normal];
  const list = el("ul", rest.map(([, text]) => el("li", text)));
  show("summary", el(`div.summary.${first[0]}`, badge(first), list));
  document.title = `${first[1]} · gslbdns ${info.cluster}`;
}

function* findings(info, hosts, ledger) {
  if (!info.ready) yield ["bad", "This replica is not ready: it is starting or shutting down."];
  const down = hosts.filter((host) => modeOf(host)[0] === "bad");
  if (down.length) yield ["bad", `${subject(down, "has", "have")} no healthy, undrained site.`];
  const lost = info.peers.filter((peer) => ["lost", "unknown"].includes(peer.contact));
  if (lost.length) yield ["bad", `Nothing is heard from the cluster${lost.length > 1 ? "s" : ""} ${abridge(lost.map((peer) => peer.cluster), 5)}.`];
  const last = hosts.filter((host) => host.mode === "LastResort");
  if (last.length) yield ["warn", `${subject(last, "has", "have")} only a site of last resort left.`];
  const standby = hosts.filter((host) => host.mode === "Standby");
  if (standby.length) {
    const sites = [...new Set(standby.flatMap((host) => host.serving))];
    const to = `${sites.length > 1 ? "sites" : "site"} ${abridge(sites, 5)}`;
    yield ["warn", `${subject(standby, "has", "have")} failed over to the ${to}.`];
  }
  for (const [site, n] of unhealthy(hosts).slice(0, 3)) {
    yield ["warn", `The site ${site} is unhealthy for ${count(n, "host")}.`];
  }
  if (info.savedState) yield ["warn", "Some answers rest on saved state."];
  const stale = [info, ...info.peers.filter((peer) => peer.contact === "heard")].filter((each) => each.stale);
  if (stale.length) {
    yield ["warn", `Readiness in ${abridge(stale.map((each) => each.cluster), 5)} is only the last known.`];
  }
  if (ledger.drains.length) yield ["warn", `${count(ledger.drains.length, "drain is", "drains are")} in force.`];
  // The replica lists at most 100 faults.
  const faults = `${info.faults.length >= 100 ? "at least " : ""}${count(info.faults.length, "fault")}`;
  if (info.faults.length) yield ["warn", `This replica reports ${faults}.`];
}

const subject = (hosts, one, many) =>
  hosts.length === 1 ? `${hosts[0].host} ${one}` : `${count(hosts.length, "host")} ${many}`;

function unhealthy(hosts) {
  const counts = new Map();
  for (const site of hosts.flatMap((host) => host.sites)) {
    if (site.health !== "Healthy") counts.set(site.name, (counts.get(site.name) ?? 0) + 1);
  }
  return [...counts].sort((one, other) => other[1] - one[1]);
}
