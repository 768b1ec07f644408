// The Executions page: filters, and the grid.

import { json, parameter, poll, query, remember, request } from "./api.js";
import { clusterBar } from "./bar.js";
import { showDetails } from "./details.js";
import { badge, button, download, empty, failure, fill, h, loading, reporting } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { timeline } from "./timeline.js";

const PHASES = ["Pending", "Running", "Succeeded", "Failed", "Cancelled", "Unknown"];
const FILTERS = ["status", "user", "origin", "from", "to", "text"];
const COLUMNS = { id: "Execution ID", origin: "Origin", status: "Status", user: "Started by", start: "Start time", elapsed: "Elapsed" };

/** The URL has local dates, and the API takes instants. */
function search() {
  const values = Object.fromEntries([...FILTERS, "cluster", "sort", "ascending", "page"].map((name) => [name, parameter(name)]));
  const midnight = (text, days) => {
    const date = new Date(`${text}T00:00`);
    return date.setDate(date.getDate() + days) ? date.toISOString() : text;
  };
  return query({ ...values, from: midnight(values.from, 0), to: midnight(values.to, 1) });
}

export function executions(main) {
  const [head, body, message, pager] = [h("tr"), h("tbody"), h("div", loading()), h("div.row.pager")];
  const grid = h("div.scroll", { hidden: true }, h("table.grid", { "aria-label": "Executions" }, h("thead", head), body));
  let [watching, typing] = [];
  const change = (values) => (remember({ page: "", ...values }), watching?.now());

  const field = (name, label, control) => {
    Object.assign(control, { id: name, value: parameter(name) });
    control.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => change(Object.fromEntries(FILTERS.map((it) => [it, controls[it].value]))), name === "text" ? 150 : 0);
    });
    return h(`div.field.${name}`, h("label", { for: name }, label), control);
  };
  const offer = (name, choices) => {
    const all = [...new Set([...choices, parameter(name)])].filter(Boolean);
    fill(controls[name], h("option", { value: "" }, "All"), all.map((value) => h("option", { value }, value)));
    controls[name].value = parameter(name);
  };
  const controls = {
    status: h("select"), user: h("select"), origin: h("select"),
    from: h("input", { type: "date" }), to: h("input", { type: "date" }),
    text: h("input", { type: "search", placeholder: "ID, query, tag or error class" }),
  };
  const clear = () => {
    FILTERS.forEach((name) => (controls[name].value = ""));
    change(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  };
  const save = reporting(async () => download("executions.csv", await (await request(`executions.csv?${search()}`)).text()));
  offer("status", PHASES), offer("user", []), offer("origin", []);
  const labels = ["Status", "Started by", "Origin", "Start date", "End date", "Text"];
  const fields = FILTERS.map((name, place) => field(name, labels[place], controls[name]));
  const filters = h("div.row.filters", { role: "search" }, fields, button("Clear", clear), button("Export CSV", save));

  async function update(signal) {
    const { rows, total, page, pages, users, origins } = await json(`executions?${search()}`, null, signal);
    offer("user", users), offer("origin", origins);
    const [sort, ascending] = [parameter("sort") || "start", parameter("ascending") === "true"];
    const heads = Object.entries(COLUMNS).map(([column, label]) => {
      const order = column === sort && (ascending ? "ascending" : "descending");
      const flip = order ? !ascending : !["start", "elapsed"].includes(column);
      return h(`th.${column}`, { scope: "col", "aria-sort": order, "data-flip": `${flip}` }, button(label, () => change({ sort: column, ascending: flip })));
    });
    fill(head, heads, h("th.query", { scope: "col" }, "Query"));
    fill(body, rows.map(row));
    grid.hidden = !total;
    const none = FILTERS.some(parameter)
      ? empty("No execution matches", "Change or clear the filters.")
      : empty("No executions yet", "Each query and run that you may see will appear here.");
    fill(message, !total && none);
    const turn = (label, to) => button(label, () => change({ page: to }), { disabled: to < 1 || to > pages, "data-page": to });
    const turns = h("div.row.actions", h("span.muted", `Page ${page} of ${pages}`), turn("Previous", page - 1), turn("Next", page + 1));
    fill(pager, total > 0 && [h("span.muted", count(total, "execution")), turns]);
  }

  function onerror(error) {
    fill(message, failure(error));
    // Rows stay through a passing fault, but not once they are refused.
    if (error.status < 500) (grid.hidden = true), fill(pager);
  }

  const { element, show } = timeline();
  const onchoose = () => {
    show(null);
    watching?.stop();
    watching = poll(2, update, onerror);
  };
  const list = h("section.card", { "aria-label": "Executions" }, filters, message, grid, pager);
  main.append(h("h1", "Spark Executions"), clusterBar({ optional: true, onchoose, onupdate: show }), element, list);
  if (parameter("execution")) showDetails(parameter("execution"));
}

function row({ namespace, name, origin, phase, startedBy, submitTime, queueSeconds, runSeconds, summary }) {
  const id = `${name}.${namespace}`;
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || !getSelection().isCollapsed) return;
    event.preventDefault();
    showDetails(id);
  };
  return h(
    "tr",
    { onclick },
    h("td.id", h("a", { href: `?${query({ cluster: parameter("cluster"), execution: id })}`, title: id, "data-key": id }, name)),
    h("td.origin", origin || "–"),
    h("td.status", badge(phase)),
    h("td.user", { title: startedBy }, startedBy.replace(/^system:serviceaccount:/, "") || "–"),
    h("td.start", h("time", { datetime: submitTime }, moment(submitTime))),
    h("td.elapsed", { title: `${duration(queueSeconds)} queued, ${duration(runSeconds)} on the cluster` }, duration(queueSeconds + runSeconds)),
    h("td.query", h("code", summary)),
  );
}
