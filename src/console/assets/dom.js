// Builds elements. A string is always added as text, never as markup.

const present = (children) => children.flat(Infinity).filter((child) => child === 0 || child);

/** `h("a.button", {href}, "Open")`. The attributes may be left out, and those named `on…` are listeners. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value || value === 0 || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

/** Gives an element these children, and leaves alone those that are the same, so focus and selections survive. */
export function fill(element, ...children) {
  const wanted = h("div", ...present(children)).childNodes;
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const [old, fresh] = [[...element.childNodes], [...wanted]];
  fresh.forEach((node, place) => {
    if (!old[place]) element.append(node);
    else if (!old[place].isEqualNode(node)) old[place].replaceWith(node);
  });
  old.slice(fresh.length).forEach((node) => node.remove());
  if (focused && !element.contains(document.activeElement)) {
    element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

/** A link to another site, if it is one to a web page. */
export function outward(label, href) {
  return /^https?:\/\//.test(href ?? "") && h("a.button", { href, target: "_blank", rel: "noopener", "data-key": label }, label);
}

export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (element.textContent = ""), 2000 + 40 * message.length);
}

/** A listener that shows its own failure. */
export const reporting = (action) => (event) => Promise.resolve(event).then(action).catch((error) => toast(error.message));

export function copier(what, text) {
  const copy = reporting(() => navigator.clipboard.writeText(text).then(() => toast(`Copied the ${what}.`)));
  return button("Copy", copy, { class: "small", "aria-label": `Copy the ${what}`, "data-key": what });
}

export function download(name, text) {
  // Without the mark, Excel reads the file in the system's old encoding.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const badge = (phase) => h("span.badge", { "data-phase": phase }, phase);
export const loading = (text = "Loading…") => h("p.state", h("span.spinner"), text);
export const empty = (title, hint) => h("div.state", h("strong", title), h("span", hint));
export const failure = (error) => h("p.alert", { role: "alert" }, error.message);

export function table(label, heads, rows) {
  const head = h("tr", heads.map((head) => h("th", { scope: "col" }, head)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  return h("div.scroll", { tabindex: 0, "data-key": label }, h("table", { "aria-label": label }, h("thead", head), h("tbody", body)));
}

/** Opens a panel at the side, which Escape closes. Returns its body. */
export function drawer(title, onclose) {
  const body = h("div.body");
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => (dialog.remove(), onclose()), onmousedown: (event) => event.target === dialog && close() },
    h("div.sheet", h("header", h("h2", title), button("Close", close)), body),
  );
  document.body.append(dialog);
  dialog.showModal();
  return body;
}
