// The catalog browser. It never wakes a cluster unless its button is pressed.

import { json, pathOf, request } from "./api.js";
import { button, failure, fill, h, loading, reporting } from "./dom.js";

/** `insert` gets the SQL name of a table that is chosen. */
export function catalogBrowser(insert) {
  const tree = h("div.tree");
  const head = h("div.row", h("h2", "Catalogs"), h("div.actions", button("Refresh", () => path && load(tree, {}), { class: "small" })));
  const waiting = new Map();
  let path;

  async function load(place, parent) {
    const own = path;
    waiting.delete(place);
    place.replaceChildren(loading());
    const shown = await json(`${own}/catalog`, parent).then(
      (entries) => (entries.length ? h("ul", entries.map(entry)) : h("p.muted", "Empty")),
      (error) => {
        if (error.status !== 409) return failure(error);
        waiting.set(place, parent);
        const start = reporting(() => request(`${own}/start`, {}).then(() => fill(place, loading("Starting…"))));
        return h("p.muted", "The cluster is not running. ", button("Start it to browse", start, { class: "small" }));
      },
    );
    if (own === path) place.replaceChildren(shown);
  }

  function entry(it) {
    if (it.level === "column") return h("li.column", it.name.at(-1), h("span.type", it.detail));
    const inside = h("div");
    const use = it.level === "table" && button("Insert", () => insert(it.detail), { class: "small", "aria-label": `Insert ${it.name.join(".")}` });
    const ontoggle = ({ target }) => target.open && load(inside, it);
    return h("li", h("details", { ontoggle }, h("summary", { "data-level": it.level }, it.name.at(-1)), inside), use);
  }

  return {
    element: h("aside.card.catalog", { "aria-label": "Catalogs" }, head, tree),
    choose(id) {
      waiting.clear();
      path = id && pathOf("clusters", id);
      if (path) load(tree, {});
      else fill(tree, h("p.muted", "There is no cluster."));
    },
    update: ({ phase }) => phase === "Running" && [...waiting].forEach(([place, parent]) => load(place, parent)),
  };
}
