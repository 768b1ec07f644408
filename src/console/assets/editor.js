// The SQL editor. Each tab has one session on each cluster, which lasts through sleep as any client's does.

import { json, parameter, pathOf, remember, request } from "./api.js";
import { clusterBar } from "./bar.js";
import { catalogBrowser } from "./catalog.js";
import { textOf } from "./details.js";
import { button, copier, empty, failure, fill, h, loading, toast } from "./dom.js";
import { duration, roughly } from "./format.js";
import { highlight } from "./highlight.js";
import { resultGrid } from "./result.js";

const BROKEN = "The connection to the operator broke. The Executions page says what became of the query.";

export function editor(main) {
  const colours = h("pre.code", { "aria-hidden": "true" });
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && (event.preventDefault(), run());
  const text = h("textarea.code", { "aria-label": "SQL", spellcheck: "false", autocapitalize: "off", placeholder: "SELECT …", oninput: paint, onkeydown });
  const idle = empty("No result yet", "Statements run in order, and the result of the last is shown here.");
  const [controls, progress, output] = [h("div.row"), h("div", { role: "status" }), h("div", idle)];
  let [cluster, running] = [];

  function paint() {
    colours.replaceChildren(...highlight(text.value), "\n");
    sessionStorage.setItem("draft", text.value.slice(0, 1 << 20));
  }

  function showControls() {
    const restart = () => (sessionStorage.removeItem(`session ${cluster}`), toast("The next query begins a new session."));
    fill(
      controls,
      button("Run", run, { class: "primary", disabled: !cluster || !!running }),
      button("Cancel", () => running.abort(), { disabled: !running }),
      h("span.muted.hint", h("kbd", "Ctrl"), "+", h("kbd", "Enter"), " runs the selection, or else all"),
      h("div.actions", button("New session", restart, { disabled: !cluster || !!running })),
    );
  }

  async function run() {
    if (running || !cluster) return;
    const [key, began] = [`session ${cluster}`, performance.now()];
    const session = JSON.parse(sessionStorage.getItem(key)) ?? { session: crypto.randomUUID() };
    const seconds = () => (performance.now() - began) / 1000;
    const chosen = text.value.slice(text.selectionStart, text.selectionEnd).trim() || text.value;
    const { signal } = (running = new AbortController());
    sessionStorage.setItem(key, JSON.stringify(session));
    showControls(), fill(output), fill(progress, loading("Sending…"));
    try {
      let last;
      for await (const line of lines(await request(`${pathOf("clusters", cluster)}/sql`, { text: chosen, ...session }, signal))) {
        const waiting = line.state === "starting" ? "The cluster is starting. The query will run when it is ready." : "Running…";
        if (line.state) fill(progress, loading(`${waiting} ${roughly(seconds())}`), line.why && h("p.note", line.why));
        else last = line;
      }
      if (!last) throw new Error(BROKEN);
      const { result, error } = last;
      if (!error?.class.startsWith("REKINDLE.")) sessionStorage.setItem(key, JSON.stringify({ ...session, used: true }));
      output.replaceChildren(result ? resultGrid(result, ` in ${duration(seconds())}`) : explain(error));
    } catch (error) {
      const cancelled = empty("Cancelled", "A write may have ended first. The Executions page has the outcome.");
      fill(output, signal.aborted ? cancelled : failure(error instanceof TypeError ? new Error(BROKEN) : error));
    }
    running = null;
    showControls(), fill(progress);
  }

  const catalog = catalogBrowser((name) => (text.setRangeText(name, text.selectionStart, text.selectionEnd, "end"), text.focus(), paint()));
  const onchoose = (id) => ((cluster = id), catalog.choose(id), showControls());
  const writing = h("section.card", { "aria-label": "Editor" }, h("div.editor", h("div", colours, text)), controls);
  const work = h("div.stack", writing, h("section.card", { "aria-label": "Output" }, progress, output));
  main.append(h("h1", "SQL editor"), clusterBar({ onchoose, onupdate: catalog.update }), h("div.workbench", catalog.element, work));
  // Leaving closes the request, which cancels the query.
  addEventListener("beforeunload", (event) => running && event.preventDefault());

  text.value = sessionStorage.getItem("draft") ?? "";
  paint(), showControls();
  if (!parameter("from")) return;
  json(pathOf("executions", parameter("from"))).then(({ spec }) => {
    text.value = textOf(spec) ?? "";
    paint(), remember({ from: "" });
    if (spec.observed?.truncated) fill(output, failure(new Error("The record has only the start of this query. Complete it before you run it.")));
  }, (error) => fill(output, failure(error)));
}

function explain(error) {
  const fix = error.class === "REKINDLE.SESSION_LOST" && h("p.note", "Press New session to start afresh.");
  const head = h("div.row", h("h3", error.class), copier("error", error.message));
  return h("div", { role: "alert" }, head, h("pre.alert", { tabindex: 0 }, error.message), fix);
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const parts = piece.value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts.map((line) => JSON.parse(line));
  }
}
