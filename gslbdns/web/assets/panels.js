// The lists beside the hosts: clusters, drains and holds, faults and changes.

import { byId, el, show } from "./dom.js";
import { abridge, badge, count, formatTime, hostLink, number, rows } from "./format.js";

const CONTACTS = {
  heard: ["good", "Heard"],
  silent: ["warn", "Silent"],
  lost: ["bad", "Lost"],
  unknown: ["bad", "Never heard"],
};

export function showPanels(info, ledger, changes) {
  const own = info.ready ? ["good", "Ready"] : ["bad", "Not ready"];
  const here = cluster(info.cluster, own, ["This cluster", info.stale && "source not followed"]);
  show("peers", rows([here, ...info.peers.map(peer)], 100));
  const overrides = [...ledger.drains.map(drain), ...ledger.holds.map(hold)];
  showIfAny("overrides", overrides, () => rows(overrides, 10));
  showIfAny("faults", info.faults, () => rows(info.faults, 10, fault));
  const recent = rows(changes.slice(0, 8), 8, (each) => change(each, hostLink(each.host)));
  show("changes", changes.length ? recent : el("p.quiet", `None since this replica started, at ${formatTime(info.started)}.`));
}

export const change = (each, subject) =>
  el("div.change", el("time", formatTime(each.time)), el("span", subject, " ", each.summary));

export function drain(each) {
  const until = each.expires ? `until ${formatTime(each.expires)} UTC` : "with no expiry";
  const by = each.createdBy ? `, by ${each.createdBy}` : "";
  return [
    el("b", each.site), each.percent < 100 ? ` is ${each.percent}% drained for ` : " is drained for ", each.host ? hostLink(each.host) : scope(each),
    each.lastResort && ", but stays a last resort",
    each.reason && el("p", each.reason),
    each.ramp?.state === "Running" && el("p", `Step ${each.ramp.step} of ${each.ramp.steps}, towards ${each.ramp.toPercent}%`),
    each.ramp?.state === "Aborted" && el("p", `The ramp was aborted: ${each.ramp.reason}`),
    el("small", `${each.namespace}/${each.name} in ${each.cluster}${by}, since ${formatTime(each.since)}, ${until}`),
  ];
}

const scope = (each) => (each.operator ? "every host" : `the hosts of ${each.namespace}`);

export function hold(each) {
  const until = each.waitSeconds === null ? "a manual failback" : `it has been healthy for ${each.waitSeconds} s`;
  return [el("b", each.tier.join("+")), " is held out of ", hostLink(each.host), el("small", `Until ${until}`)];
}

function showIfAny(id, items, render) {
  byId(id).parentElement.hidden = !items.length;
  show(id, items.length > 0 && render());
}

const cluster = (tag, state, facts, error) => [
  el("div.bar", el("b", tag), badge(state)),
  el("small", facts.filter(Boolean).join(" · ")),
  error && el("small", error),
];

function peer(each) {
  const { replicas = [], error = "" } = each;
  const live = replicas.filter((replica) => !replica.lost);
  const relays = [...new Set(live.map((replica) => replica.via))].filter((via) => via && via !== each.cluster);
  const heard = each.contact === "heard";
  const silence = Math.round(Math.min(...replicas.map((replica) => replica.silentSeconds)));
  const polled = replicas.length > 0 && replicas.every((replica) => replica.boot === "k8gb");
  const link = each.linked ? "Direct link" : heard && relays.length ? `Relayed by ${abridge(relays, 3)}` : "No link";
  const facts = [
    polled ? "Runs k8gb, and is asked over DNS" : link,
    heard && !polled && count(live.length, "replica"),
    heard && count(each.hosts, "host"),
    heard && each.stale && "source not followed",
    !heard && replicas.length > 0 && `silent for ${number(silence)} s`,
  ];
  return cluster(each.cluster, CONTACTS[each.contact] ?? ["warn", each.contact], facts, error);
}

const fault = (each) => [el("code", each.place), el("p", each.problem), el("small", each.remedy)];
