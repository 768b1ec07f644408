// Colours SQL.

import { h } from "./dom.js";

const KEYWORDS = `add all alter analyze and anti array as asc between by cache call cascade case cast catalog catalogs column columns
  create cross cube current database databases declare delete desc describe distinct drop else end except exists explain
  extended false filter following from full function group grouping having if ilike in inner insert intersect interval into
  is join lateral left like limit matched merge namespace namespaces not null nulls of offset on or order outer over overwrite
  partition partitioned pivot preceding qualify recursive replace right rlike rollup rows schema select semi set show table
  tables tblproperties temp temporary then true truncate unbounded union unpivot update use using values variable view when
  where window with`.split(/\s+/);

const TOKENS = new RegExp(
  [
    /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>'(?:\\[^]|[^'\\])*'?|"(?:\\[^]|[^"\\])*"?)/,
    /(?<name>`[^`]*`?)/,
    /(?<number>\b\d+(?:\.\d+)?\b)/,
    new RegExp(`(?<keyword>\\b(?:${KEYWORDS.join("|")})\\b)`),
    /(?<call>\b\w+(?=\())/,
  ].map((part) => part.source).join("|"),
  "gi",
);

/** Past this much text, the rest stays plain, so that typing stays quick. */
const COLOURED = 50_000;

export function highlight(text) {
  const parts = [];
  let end = 0;
  for (const match of text.slice(0, COLOURED).matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(end, match.index), h(`span.${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}
