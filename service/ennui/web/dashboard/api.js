// Calls the admin routes, and keeps the key for as long as the tab is open.

const KEY = "ennui-admin-key";

/** The name and role of the key, once `identify` has asked. */
export let me = null;
export const isAdmin = () => me?.role === "admin";
export const mayEdit = () => isAdmin() || me?.role === "editor";
export const identify = async () => (me ??= await get("me"));

export const hasKey = () => KEY in sessionStorage;

export function setKey(key) {
  me = null;
  if (key === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, key);
}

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

export async function call(method, route, body, query = {}, headers = {}, signal = null) {
  // A header holds bytes, and the service compares the key's UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(KEY)));
  const response = await fetch(`${route}?${queryOf(query)}`, {
    method,
    cache: "no-store",
    headers: { Authorization: `Bearer ${key}`, ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(30_000) : signal,
  }).catch(() => {
    throw new Error("The service is not answering.");
  });
  if (response.status === 204) return null;
  if (response.ok && !response.headers.get("Content-Type").includes("json")) return response.blob();
  if (response.ok) return Object.defineProperty(await response.json(), "etag", { value: response.headers.get("ETag"), enumerable: false });
  const problem = await response.json().catch(() => ({}));
  const cause = response.status === 412 ? "A colleague has changed this meanwhile. Look at it again first." : problem.detail;
  throw Object.assign(new Error(cause ?? `The service answered ${response.status}.`), { status: response.status, columns: problem.columns });
}

export const get = (route, query) => call("GET", route, undefined, query);

/** Works a change out from what is stored now, so that it leaves a colleague's other changes alone. */
async function rewrite(method, route, bodyFrom) {
  const stored = await get(route);
  return call(method, route, bodyFrom(stored), {}, { "If-Match": stored.etag }).catch((error) => {
    if (error.status === 412) return rewrite(method, route, bodyFrom);
    throw error;
  });
}

export const changeSettings = (slot, change) => rewrite("PUT", path`slots/${slot}`, ({ settings }) => ({ ...settings, ...change(settings) }));
export const changeItem = (id, patch) => rewrite("PATCH", path`items/${id}`, patch).finally(() => known.delete(id));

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
