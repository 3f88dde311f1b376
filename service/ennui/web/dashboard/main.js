// Shows the view that the address names, and keeps it up to date.

import { forgetKey, get, hasKey, path, setKey } from "./api.js";
import { h, update } from "./dom.js";
import { notice } from "./parts/blocks.js";
import { sidebar } from "./parts/sidebar.js";
import { here, replace } from "./place.js";
import { catalogue } from "./views/catalogue.js";
import { experiments } from "./views/experiments.js";
import { item } from "./views/item.js";
import { keys } from "./views/keys.js";
import { learned } from "./views/learned.js";
import { overview } from "./views/overview.js";
import { report } from "./views/report.js";
import { retired } from "./views/retired.js";
import { settings } from "./views/settings.js";
import { signIn } from "./views/sign-in.js";

const VIEWS = new Map(Object.entries({ overview, report, retired, learned, experiments, settings, item, catalogue, keys }));
const UPDATE_MS = 1500;

const main = document.getElementById("view");
let timer;
let turn = 0;
let shownPage;
let paused = false;
let slots;

async function show() {
  clearTimeout(timer);
  const mine = ++turn;
  const { key, ...place } = here();
  if (key !== undefined) {
    setKey(key);
    replace(place);
  }
  if (!hasKey()) return lock();
  if (!VIEWS.has(place.view)) place.view = "overview";
  try {
    ({ slots } = await get("slots"));
    place.slot ??= await firstSlot(slots);
    if (mine !== turn) return;
    replace({ ...place, ...here() });
    sidebar({ slots, place, paused, togglePause, lock });
    const content = await VIEWS.get(place.view)(place);
    if (mine !== turn) return;
    draw(place, content);
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401) return lock("That is not the admin key.");
    if (error.status === 403) return lock("That key's role may not use the dashboard.");
    if (slots) sidebar({ slots, place, paused, togglePause, lock });
    fail(place, error);
    if (error.status === 404 || error.status === 422) return;
  }
  // A search reads the whole catalogue, and a report up to two years, so they are not repeated.
  if (!paused && !place.q && (place.view !== "report" || main.querySelector("[data-key=failure]"))) timer = setTimeout(() => document.hidden || show(), UPDATE_MS);
}

const pageOf = (place) => JSON.stringify([place.view, place.slot, place.id]);

function draw(place, content) {
  const moved = shownPage && shownPage !== pageOf(place);
  shownPage = pageOf(place);
  update(main, h("div.stack", content));
  document.title = `${main.querySelector("h1")?.textContent ?? "Dashboard"} · Ennui`;
  if (!moved) return;
  scrollTo(0, 0);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

/** Through an outage the last figures, and any half-filled form, stay on the page. */
function fail(place, error) {
  const gone = error.status === 404 || error.status === 422;
  const text = gone ? [`Not found: ${error.message}. `, h("a", { href: "#" }, "Go to the start")] : `${error.message} Trying again…`;
  const alert = notice("worn", { role: "alert", "data-key": "failure" }, text);
  const old = main.querySelector("[data-key=failure]");
  if (gone || shownPage !== pageOf(place)) draw(place, alert);
  else if (!old) main.firstChild.prepend(alert);
}

/** The default slot, unless it is unused and there is another. */
async function firstSlot(slots) {
  const other = slots.find((name) => name !== "default");
  return other && !(await get(path`slots/${"default"}`)).impressions ? other : "default";
}

function togglePause() {
  paused = !paused;
  show();
}

function lock(problem) {
  clearTimeout(timer);
  turn += 1;
  slots = undefined;
  forgetKey();
  sidebar(null);
  shownPage = "sign-in";
  document.title = "Ennui";
  document.querySelector("dialog")?.close();
  main.replaceChildren(signIn(problem));
  main.querySelector("input").focus();
}

addEventListener("hashchange", show);
addEventListener("refresh", show);
document.addEventListener("visibilitychange", () => hasKey() && !paused && !document.hidden && show());
show();
