// Calls the admin routes, and keeps the admin key for as long as the tab is open.

const KEY = "ennui-admin-key";

export const hasKey = () => KEY in sessionStorage;
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A template tag that keeps each value one path segment. */
export function path(parts, ...values) {
  if (values.some((value) => value === "." || value === "..")) {
    throw new Error("A browser cannot ask for the name “.” or “..”. Use the Python client for this one.");
  }
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export const queryOf = (values) =>
  new URLSearchParams(
    Object.entries(values)
      .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
      .filter(([, value]) => value != null && value !== ""),
  );

export async function call(method, route, body, query = {}, headers = {}) {
  // A header holds bytes, and the service compares the key's UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(KEY)));
  const response = await fetch(`${route}?${queryOf(query)}`, {
    method,
    cache: "no-store",
    headers: { Authorization: `Bearer ${key}`, ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(30_000) : null,
  }).catch(() => {
    throw new Error("The service is not answering.");
  });
  if (response.status === 204) return null;
  if (response.ok) return response.headers.get("Content-Type").includes("json") ? response.json() : response.blob();
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `The service answered ${response.status}.`), { status: response.status });
}

export const get = (route, query) => call("GET", route, undefined, query);

/** Reads the settings afresh, so that a change leaves a colleague's other changes alone. */
export async function changeSettings(slot, change) {
  const { settings, etag } = await get(path`slots/${slot}`);
  return call("PUT", path`slots/${slot}`, { ...settings, ...change(settings) }, {}, { "If-Match": etag }).catch((error) => {
    if (error.status === 412) return changeSettings(slot, change);
    throw error;
  });
}

const KNOWN_FOR_MS = 60_000;
const known = new Map();

/** An item's title and image, which a list need not ask for at every update. */
export function itemData(id) {
  if (id === null) return {};
  if (!known.has(id)) {
    const read = async () => (await get(path`items/${id}`)).data;
    known.set(id, read().catch(() => ({})));
    setTimeout(() => known.delete(id), KNOWN_FOR_MS);
  }
  return known.get(id);
}
