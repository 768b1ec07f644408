// The rows of a result.

import { button, download, h } from "./dom.js";
import { count } from "./format.js";

const NUMERIC = /^(tinyint|smallint|int|bigint|float|double|decimal)/;
/** The grid cuts a longer cell. The CSV has all of it. */
const CELL = 2000;
/** Rows are added about this many cells at a time, as they are scrolled to. */
const BATCH = 2000;

export function resultGrid({ columns, rows, whole, csv }, note = "") {
  if (!columns.length) return h("p.state", `The statement has succeeded${note}.`);
  const kinds = columns.map(({ type }) => (NUMERIC.test(type) ? ".numeric" : ""));
  const cell = (value, place) =>
    h(`td${kinds[place]}`, value === null ? h("span.null", "NULL") : value.length > CELL ? `${value.slice(0, CELL)}…` : value);
  const head = h("tr", columns.map(({ name, type }, place) => h(`th${kinds[place]}`, { scope: "col" }, name, h("span.type", type))));
  const body = h("tbody");
  const more = () => {
    const shown = body.childElementCount;
    body.append(...rows.slice(shown, shown + 20 + BATCH / columns.length).map((row) => h("tr", row.map(cell))));
  };
  const onscroll = ({ target }) => target.scrollTop + 3 * target.clientHeight > target.scrollHeight && more();
  more();
  const size = whole ? count(rows.length, "row") : `Only the first ${count(rows.length, "row")}`;
  return h(
    "div.stack",
    h("div.row", h("span.muted", size + note), h("div.actions", button("Download CSV", () => download("result.csv", csv)))),
    h("div.scroll.result", { tabindex: 0, onscroll }, h("table", { "aria-label": "Result" }, h("thead", head), body)),
  );
}
