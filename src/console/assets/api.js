// Calls to the operator, and the state that is kept in the URL.

const given = new URLSearchParams(location.hash.slice(1)).get("key");
if (given) {
  localStorage.setItem("key", given);
  history.replaceState(null, "", location.pathname + location.search);
}
addEventListener("hashchange", () => location.hash.startsWith("#key=") && location.reload());

/** A POST if there is a body. It throws the operator's own words. */
export async function request(path, body, signal) {
  const headers = { "x-requested-with": "console", "x-rekindle-key": localStorage.getItem("key") ?? "" };
  const post = body && { method: "POST", body: JSON.stringify(body), headers: { ...headers, "content-type": "application/json" } };
  const response = await fetch(`/api/v1/${path}`, { headers, signal, ...post }).catch((error) => {
    throw signal?.aborted ? error : new Error("The operator cannot be reached. If your sign-in has ended, reload the page.");
  });
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

/** The path of a cluster or an execution, from its `name.namespace`. */
export function pathOf(kind, id) {
  const [name, namespace = "-"] = id.split(".").map((part) => encodeURIComponent(part || "-"));
  return `namespaces/${namespace}/${kind}/${name}`;
}

/** Runs `update` now and then, while the page is in view. `now` runs it at once, and drops an answer that is on its way. */
export function poll(seconds, update, onerror) {
  let timer, latest;
  const stop = () => (clearTimeout(timer), latest?.abort());
  const now = async () => {
    stop();
    const { signal } = (latest = new AbortController());
    await update(signal).catch((error) => signal.aborted || onerror(error));
    if (!signal.aborted) later();
  };
  const later = () => (timer = setTimeout(() => (document.hidden ? later() : now()), seconds * 1000));
  now();
  return { now, stop };
}

export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export function remember(values) {
  const search = query({ ...Object.fromEntries(new URLSearchParams(location.search)), ...values });
  history.replaceState(null, "", search.size ? `?${search}` : location.pathname);
}
