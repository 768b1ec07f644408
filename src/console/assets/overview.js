// The Overview page: every cluster, pool and job that the viewer may see.

import { json, poll, query } from "./api.js";
import { badge, empty, failure, fill, h, loading, table } from "./dom.js";
import { hours, moment, roughly } from "./format.js";

/** The most rows of each kind. The filter finds the others. */
const ROWS = 200;

export function overview(main) {
  const [trouble, totals, sections] = [h("div", loading()), h("dl.figures.totals"), h("div.stack")];
  const filter = h("input", { type: "search", placeholder: "Name or namespace", "aria-label": "Filter", oninput: () => latest && draw() });
  let latest;

  function section(title, items, heads, cells) {
    const found = items.filter((it) => idOf(it).includes(filter.value.trim().toLowerCase()));
    const none = empty(`No ${title.toLowerCase()}`, items.length ? "None matches the filter." : "There are none that you may see.");
    const cut = found.length > ROWS && h("p.muted", `The first ${ROWS} of ${found.length.toLocaleString()}. Filter to find the others.`);
    return h("section.card", h("h2", title), found.length ? table(title, heads, found.slice(0, ROWS).map(cells)) : none, cut);
  }

  function draw() {
    const { clusters, pools, jobs } = latest;
    const figure = (label, value) => h("div.card", h("dt", label), h("dd", h("strong", value)));
    const inPhase = (phase) => clusters.filter((it) => it.phase === phase).length.toLocaleString();
    const sum = (kind) => hours(clusters.reduce((sum, it) => sum + it.month[kind], 0));
    fill(totals, figure("Running", inPhase("Running")), figure("Hibernated", inPhase("Hibernated")),
      figure("Core-hours used, 30 days", sum("used")), figure("Core-hours saved, 30 days", sum("saved")));
    fill(
      sections,
      section("Clusters", clusters, ["Service ID", "State", "Executors", "Idle", "Sleeps in", "Used, 30 days", "Saved, 30 days", "Pool"], (it) => [
        link(it.id, { cluster: it.id }),
        [badge(it.phase), problem(it.ready)],
        it.executors,
        it.busy ? "working" : roughly(it.idleSeconds),
        it.sleepsInSeconds === null ? "–" : roughly(it.sleepsInSeconds),
        hours(it.month.used),
        hours(it.month.saved),
        it.pool ?? "–",
      ]),
      section("Pools", pools, ["Pool", "State", "Warm", "Starting", "Wanted", "Clusters"], (it) => [
        idOf(it), state(it), it.status.warm, it.status.starting, it.standby,
        clusters.filter(({ id, pool }) => pool === it.name && id.endsWith(`.${it.namespace}`)).length,
      ]),
      section("Jobs", jobs, ["Job", "State", "Schedule", "Next run", "Active", "Last run"], (it) => {
        const last = it.status.lastRun;
        return [
          idOf(it), state(it), it.schedule ? [h("code", it.schedule), ` ${it.timeZone ?? "UTC"}`] : "–", moment(it.status.nextRunTime), it.status.active,
          last ? [badge(last.phase), " ", link(moment(last.time), { execution: `${last.name}.${it.namespace}` })] : "–",
        ];
      }),
    );
  }

  async function update(signal) {
    latest = await json("overview", null, signal);
    document.getElementById("viewer").textContent = latest.user;
    fill(trouble), draw();
  }

  main.append(h("div.row", h("h1", "Overview"), h("div.actions", filter)), trouble, totals, sections);
  poll(5, update, (error) => fill(trouble, failure(error)));
}

const idOf = (it) => it.id ?? `${it.name}.${it.namespace}`;
const link = (label, values) => h("a", { href: `executions?${query(values)}`, "data-key": `${query(values)}` }, label);
const problem = (ready) => ready?.status === "False" && h("span.why", ready.message);

function state({ status }) {
  const ready = status.conditions?.find(({ type }) => type === "Ready");
  return [badge(ready?.reason ?? "Pending"), problem(ready)];
}
