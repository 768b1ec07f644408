// When a cluster was awake, what ran, and what that cost and saved.

import { json, pathOf, poll } from "./api.js";
import { fill, h } from "./dom.js";
import { count, hours, moment } from "./format.js";

const SPANS = { 1: "Last hour", 24: "Last 24 hours", 168: "Last 7 days" };

/** It stays hidden until `show` is given a cluster. */
export function timeline() {
  const [figures, chart] = [h("dl.figures"), h("div.chart")];
  const options = Object.entries(SPANS).map(([value, label]) => h("option", { value }, label));
  const span = h("select", { "aria-label": "Span of the timeline", onchange: () => watching.now() }, options);
  const legend = ["awake", "ran", "failed"].map((kind) => h("span.key", h(`i.${kind}`), kind));
  const head = h("div.row", h("h2", "Timeline"), legend, h("div.actions", span));
  const element = h("section.card.timeline", { hidden: true, "aria-label": "Timeline" }, h("div", head, chart), figures);
  let [cluster, watching] = [];

  async function update(signal) {
    draw(await json(`${pathOf("clusters", cluster.id)}/timeline?hours=${span.value}`, null, signal));
  }

  function draw({ from = Date.now() - span.value * 3_600_000, to = Date.now(), buckets = [] }) {
    const [start, end] = [+new Date(from), +new Date(to)];
    const percent = (time) => Math.max(0, (100 * (time - start)) / (end - start));
    const stretches = wakes(cluster.activity, end).filter(([, , until]) => until > start);
    const bands = stretches.map(([kind, since, until]) => {
      const title = kind === "awake" ? `Awake from ${moment(since)} to ${moment(until)}` : "Before the activity that is kept";
      return h(`i.${kind}`, { title, style: { left: `${percent(since)}%`, right: `${Math.max(0, 100 - percent(until))}%` } });
    });
    const most = Math.max(1, ...buckets.map(([all]) => all));
    const bars = buckets.map(([all, failed], place) => {
      const title = all > 0 && `${count(all, "execution")} at ${moment(start + ((end - start) * place) / buckets.length)}, ${failed} failed`;
      const height = all ? `${12 + (80 * all) / most}%` : 0;
      return h("i.ran", { title, style: { height } }, failed > 0 && h("i.failed", { style: { height: `${(100 * failed) / all}%` } }));
    });
    const label = `${count(stretches.filter(([kind]) => kind === "awake").length, "time")} awake since ${moment(start)}`;
    fill(chart, h("div.plot", { role: "img", "aria-label": label }, bands, h("div.bars", bars)), h("div.axis", h("span", moment(start)), h("span", "now")));
  }

  function show(latest) {
    const isOther = latest?.id !== cluster?.id;
    [cluster, element.hidden] = [latest, !latest];
    if (isOther) {
      watching?.stop();
      // Someone who may not read executions still sees when it was awake.
      watching = latest && poll(3, update, () => draw({}));
    }
    if (!latest) return;
    const figure = (label, kind) =>
      h("div", h("dt", label), h("dd", h("strong", hours(latest.today[kind])), " today"), h("dd.muted", `${hours(latest.month[kind])} in 30 days`));
    fill(figures, figure("Core-hours used", "used"), figure("Core-hours saved", "saved"));
  }

  return { element, show };
}

/** Each stretch from a start to the stop after it. A cluster keeps only its latest activity. */
function wakes(activity, now) {
  const times = activity.map(({ time }) => +new Date(time));
  const awake = activity.flatMap(({ type }, place) => {
    const next = activity[place + 1];
    const stopping = next?.type === "Start" ? 0 : (next?.durationSeconds ?? Infinity);
    return type === "Start" ? [["awake", times[place], Math.min(now, (times[place + 1] ?? now) + 1000 * stopping)]] : [];
  });
  return activity.length >= 20 ? [["forgotten", 0, times[0]], ...awake] : awake;
}
