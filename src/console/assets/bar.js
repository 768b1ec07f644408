// The cluster bar: which cluster, how it is, and what can be done with it.

import { json, parameter, pathOf, poll, remember, request } from "./api.js";
import { badge, button, copier, drawer, empty, failure, fill, h, outward, reporting, table } from "./dom.js";
import { count, duration, moment, roughly } from "./format.js";

const STEPS = ["schedule", "pull", "jvm", "executors", "replay"];

/** `onchoose` hears of each service ID that is chosen, and `onupdate` of each look at that cluster. */
export function clusterBar({ optional, onchoose, onupdate }) {
  const select = h("select", { id: "cluster", onchange: () => choose(select.value) }, h("option", parameter("cluster") || "Loading…"));
  const [state, actions, facts, notes, trouble] = [h("div.row"), h("div.row.actions"), h("div.row.facts"), h("div"), h("div")];
  let [chosen, cluster, activity, watching] = [];

  function choose(id) {
    [chosen, cluster] = [id, null];
    remember({ cluster: id });
    for (const link of document.querySelectorAll("nav a")) link.search = id && `cluster=${encodeURIComponent(id)}`;
    [state, actions, facts, notes].forEach((part) => fill(part));
    watching?.stop();
    watching = id ? poll(1, look, (error) => fill(notes, failure(error))) : null;
    onchoose(id);
  }

  async function list(signal) {
    const { user, clusters } = await json("clusters", null, signal);
    document.body.classList.remove("signed-out");
    document.getElementById("viewer").textContent = user;
    if (chosen === undefined) choose(clusters.length === 1 || !optional ? (clusters[0]?.id ?? "") : "");
    const choices = clusters.map(({ id, phase }) => [id, `${id} · ${phase ?? "Pending"}`]);
    if (chosen && !clusters.some(({ id }) => id === chosen)) choices.push([chosen, chosen]);
    if (optional || !choices.length) choices.unshift(["", choices.length ? "All clusters" : "No clusters"]);
    fill(select, choices.map(([value, label]) => h("option", { value }, label)));
    select.value = chosen;
    const hint = "You see the clusters that Kubernetes lets you list. The ClusterRole rekindle-user gives that in a namespace.";
    fill(trouble, !clusters.length && !chosen && empty("No clusters to show", hint));
  }

  async function look(signal) {
    const path = pathOf("clusters", chosen);
    const phase = cluster?.phase;
    cluster = await json(path, null, signal);
    if (phase && phase !== cluster.phase) listing.now();
    const ask = (verb) => reporting(() => request(`${path}/${verb}`, {}).then(() => setTimeout(watching.now, 150)));
    const unless = (...reasons) => ({ disabled: reasons.some(Boolean), title: reasons.find(Boolean) });
    const stranger = !cluster.mayConnect && "You may not connect to this cluster.";
    const isDown = ["Hibernated", "Hibernating", "Terminated"].includes(cluster.phase);
    fill(state, badge(cluster.phase), h("span.muted", sleep(cluster)));
    fill(
      actions,
      button("Start", ask("start"), unless(stranger, cluster.cannotWake && `It ${cluster.cannotWake}.`, !isDown && "It has been started.")),
      button("Hibernate", ask("hibernate"), unless(!cluster.mayStop && "You may not stop this cluster.", isDown && "It has been stopped.")),
      button("Open Spark UI", reporting(() => openSparkUi(path)), unless(stranger, cluster.phase !== "Running" && "It has a UI only while it runs.")),
      button("Cluster activity", () => fill((activity = drawer("Cluster activity", () => (activity = null))), history(cluster))),
      outward("Grafana", cluster.grafana),
    );
    const fact = (label, what, text) => h("span.fact", h("span.muted", label), h("code", text), copier(what, text));
    fill(facts, fact("Service ID", "service ID", cluster.id), fact("Connect", "connection command", cluster.command));
    const notable = cluster.conditions.filter(({ type, reason }) => type !== "Ready" && reason !== "Starting");
    fill(notes, notable.map(({ type, reason, message }) => h(type === "Stalled" ? "p.alert" : "p.note", h("strong", reason), " ", message)));
    if (activity) fill(activity, history(cluster));
    onupdate?.(cluster);
  }

  if (parameter("cluster")) queueMicrotask(() => choose(parameter("cluster")));
  const listing = poll(5, list, (error) => {
    if (chosen === undefined) choose("");
    document.body.classList.toggle("signed-out", error.status === 401);
    fill(trouble, error.status === 401 ? empty("Sign in to see your clusters", error.message) : !chosen && failure(error));
  });
  const picker = h("div.row", h("label.muted", { for: "cluster" }, "Cluster"), select);
  return h("section.card.bar", { "aria-label": "Cluster" }, h("div.row", picker, state, actions), facts, notes, trouble);
}

function sleep({ phase, busy, executors, idleSeconds, sleepsInSeconds, cannotWake }) {
  if (phase === "Hibernated") return `No pods · ${cannotWake ? "stays asleep" : "the next query wakes it"}`;
  if (phase !== "Running") return "";
  const due = sleepsInSeconds === null ? "never sleeps" : `sleeps in ${roughly(sleepsInSeconds)}`;
  return `${count(executors ?? 0, "executor")} · ${busy ? "working" : `idle for ${roughly(idleSeconds)} · ${due}`}`;
}

async function openSparkUi(path) {
  open((await json(`${path}/spark-ui`, {})).path, "_blank", "noopener");
}

function history({ activity }) {
  if (!activity.length) return empty("Nothing yet", "Its starts and hibernations will be listed here.");
  const rows = activity.toReversed().map(({ type, time, cause, durationSeconds, steps, error }) => [
    h("strong", type),
    h("time", moment(time)),
    cause,
    durationSeconds == null ? "under way" : duration(durationSeconds),
    [
      h("span.steps", STEPS.map((step) => steps?.[step] >= 0 && h("span", h("span.muted", step), " ", duration(steps[step])))),
      error && h("span.error", error),
    ],
  ]);
  return table("Starts and hibernations", ["Event", "Time", "Cause", "Took", "Steps and errors"], rows);
}
