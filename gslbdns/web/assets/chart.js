// Charts the answers per second. Each site has its own strip, and all strips share one scale.

import { el, show } from "./dom.js";
import { count, number } from "./format.js";

const SECONDS = 60;
const SMOOTHING = 2.5; // Seconds to average over, as the worker processes report counts in batches.
const MAX_SITES = 12;

let samples = [];
let boot = "";

export function showChart(answers, info, clusters) {
  if (info.boot !== boot) [boot, samples] = [info.boot, []];
  const now = answers.time;
  samples = samples.filter(({ time }) => time < now && time > now - SECONDS - 2 * SMOOTHING);
  samples.push({ time: now, sites: new Map(Object.entries(answers.sites)) });
  const sites = [...new Set([...clusters, ...Object.keys(answers.sites).sort()])];
  const series = sites.slice(0, MAX_SITES).map((site) => [site, rates(site)]);
  const top = Math.max(1, ...series.flatMap(([, steps]) => steps.map((step) => step.rate)));
  show(
    "chart",
    series.map(([site, steps]) => strip(site, steps, top, now)),
    sites.length > MAX_SITES && el("p.quiet", `and ${count(sites.length - MAX_SITES, "more site")}`),
  );
}

function rates(site) {
  return samples.slice(1).map((sample, index) => {
    const from = samples.findLast(({ time }) => time <= sample.time - SMOOTHING) ?? samples[0];
    // A site's total falls when a host is removed.
    const answers = Math.max((sample.sites.get(site) ?? 0) - (from.sites.get(site) ?? 0), 0);
    return { start: samples[index].time, end: sample.time, rate: answers / (sample.time - from.time) };
  });
}

function strip(site, steps, top, now) {
  const x = (time) => (time - now + SECONDS).toFixed(2);
  const bars = steps.map(({ start, end, rate }) => `M${x(start)} 1V${(1 - rate / top).toFixed(3)}H${x(end)}V1z`);
  const box = { viewBox: `0 0 ${SECONDS} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  const rate = steps.at(-1)?.rate;
  const text = rate === undefined ? "–" : `${rate < 10 ? rate.toFixed(1) : number(Math.round(rate))}/s`;
  return el("div.trace", el("b", site), el("svg", box, el("path", { d: bars.join("") })), el("span.rate", text));
}
