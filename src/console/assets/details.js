// One execution, in a panel beside the grid.

import { json, pathOf, poll, query, remember, request } from "./api.js";
import { badge, button, copier, drawer, failure, fill, h, loading, outward, reporting, table } from "./dom.js";
import { duration, moment } from "./format.js";
import { highlight } from "./highlight.js";
import { resultGrid } from "./result.js";

export const textOf = (spec) => spec.observed?.query ?? spec.sql?.text;

/** `id` is `name.namespace`. */
export function showDetails(id) {
  const [[name, namespace], path] = [id.split("."), pathOf("executions", id)];
  const [account, progress, result] = [h("div.stack", loading()), h("div.stack"), h("div.stack")];
  const onclose = () => {
    watching.stop();
    remember({ execution: "" });
    document.querySelector(`[data-key="${CSS.escape(id)}"]`)?.focus();
  };
  remember({ execution: id });
  drawer(name, onclose).append(account, progress, result);

  async function update(signal) {
    const { spec, status, mayCancel } = await json(path, null, signal);
    const [phase, text, cluster] = [status.phase ?? "Pending", textOf(spec), spec.clusterRef?.name];
    const isOver = !["Pending", "Running"].includes(phase);
    const cancel = reporting(() => request(`${path}/cancel`, {}).then(watching.now));
    const editor = `sql?${query({ cluster: `${cluster}.${namespace}`, from: id })}`;
    const block = (title, text, shown) => h("section", h("div.row", h("h3", title), copier(title.toLowerCase(), text)), shown);
    const facts = {
      Cluster: cluster && `${cluster}.${namespace}`,
      Catalog: status.catalog,
      Namespace: status.namespace,
      "Started by": spec.startedBy,
      Origin: spec.origin,
      Tags: spec.observed?.tags?.join(", "),
      Submitted: moment(status.submitTime),
      Queued: duration(status.queueSeconds),
      "On the cluster": duration(status.runSeconds),
      Rows: status.rows?.toLocaleString(),
      Attempt: status.attempt?.number > 1 && status.attempt.number,
      "Exit code": status.exitCode?.toString(),
    };
    const shownText = text ?? status.summary ?? "";
    fill(
      account,
      h(
        "div.row",
        badge(phase),
        phase === "Pending" && h("span.muted", status.conditions?.[0].message),
        h(
          "div.row.actions",
          !isOver && button("Cancel", cancel, { disabled: !mayCancel || spec.cancel, title: !mayCancel && "You may not cancel this." }),
          text && h("a.button", { href: editor, "data-key": "editor" }, "Open in SQL editor"),
          outward("History Server", status.historyUrl),
        ),
      ),
      h("dl.pairs", Object.entries(facts).map(([label, value]) => value && h("div", h("dt", label), h("dd", value)))),
      block("Query", shownText, h("pre.code", { tabindex: 0 }, highlight(shownText))),
      spec.observed?.truncated && h("p.note", "The query was longer, and the record has only its first 16 KiB."),
      status.error && block("Error", status.error.message, h("pre.alert", { tabindex: 0 }, h("strong", status.error.class), "\n", status.error.message)),
      status.log && block("Log", status.log, h("pre.code", { tabindex: 0 }, status.log)),
    );
    fill(progress, status.startTime && jobs(await json(`${path}/jobs`, null, signal), status.progress));
    if (!isOver) return;
    if (spec.sql || spec.maintenance) {
      const shown = await json(`${path}/preview`, null, signal).then((preview) => preview && resultGrid(preview), failure);
      fill(result, shown && h("section", h("h3", "Result"), shown));
    }
    watching.stop();
  }

  const watching = poll(1, update, (error) => fill(account, failure(error)));
}

function jobs(live, stored) {
  const bar = ({ done, total }) => h("span.row", h("progress", { value: done, max: total || 1, "aria-label": "Tasks done" }), `${done} of ${total}`);
  const row = (name, { status, tasks }) => [name, status?.toLowerCase() ?? "dropped", tasks && bar(tasks), tasks?.running, tasks?.failed];
  const rows = (live ?? []).flatMap((job) => [
    row(h("strong", `Job ${job.id}`), job),
    ...job.stages.map((stage) => row(h("span.indent", `Stage ${stage.id}`), stage)),
  ]);
  const summary = stored && h("p.row", bar({ done: stored.tasksDone, total: stored.tasks }), `tasks, in ${stored.stagesDone} of ${stored.stages} stages`);
  const missing = [summary, h("p.muted", "There is no detail by job and stage: it ran none, or its driver no longer has them.")];
  return h("section", h("h3", "Progress"), rows.length ? table("Jobs and stages", ["Job", "Status", "Tasks", "Running", "Failed"], rows) : missing);
}
