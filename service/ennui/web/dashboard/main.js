// Shows the view that the address names, and keeps it up to date.

import { get, hasKey, identify, me, path, setKey } from "./api.js";
import { h, update } from "./dom.js";
import { notice } from "./parts/blocks.js";
import { sidebar } from "./parts/sidebar.js";
import { here, remember, replace } from "./place.js";
import { catalogue, isNarrowed } from "./views/catalogue.js";
import { changes } from "./views/changes.js";
import { experiments } from "./views/experiments.js";
import { item } from "./views/item.js";
import { keys } from "./views/keys.js";
import { learned } from "./views/learned.js";
import { overview } from "./views/overview.js";
import { report } from "./views/report.js";
import { retired } from "./views/retired.js";
import { settings } from "./views/settings.js";
import { signIn } from "./views/sign-in.js";

const VIEWS = new Map(Object.entries({ overview, report, retired, learned, experiments, settings, item, catalogue, changes, keys }));
const UPDATE_MS = 1500;
const PATIENCE_MS = 4000;

const main = document.getElementById("view");
let timer;
let turn = 0;
let shownPage;
let paused = false;
let slots;

async function show() {
  clearTimeout(timer);
  const mine = ++turn;
  const { key, guest, ...place } = here();
  if (key !== undefined || (guest && !hasKey())) setKey(key ?? guest);
  replace(place);
  if (!hasKey()) return lock();
  if (!VIEWS.has(place.view)) place.view = "overview";
  const waiting = setTimeout(() => mine === turn && fail(place, new Error("The service is slow to answer.")), PATIENCE_MS);
  try {
    await identify();
    ({ slots } = await get("slots"));
    place.slot ??= await firstSlot(slots);
    if (mine !== turn) return;
    replace({ ...place, ...here() });
    remember(place);
    sidebar({ me, slots, place, paused, togglePause, lock });
    const content = await VIEWS.get(place.view)(place, slots);
    if (mine !== turn) return;
    draw(place, content);
    // A search reads the whole catalogue, and a report up to two years, so they are not repeated.
    if (place.view === "report" || (place.view === "catalogue" && isNarrowed(place))) return;
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401) return lock("That key is wrong, or has been ended.");
    if (error.status === 403 && !slots) return lock("That key's role may not use the dashboard.");
    if (slots) sidebar({ me, slots, place, paused, togglePause, lock });
    fail(place, error);
    if (isFinal(error)) return;
  } finally {
    clearTimeout(waiting);
  }
  if (!paused) timer = setTimeout(() => document.hidden || show(), UPDATE_MS);
}

const isFinal = ({ status }) => [403, 404, 422].includes(status);
const pageOf = (place) => JSON.stringify([place.view, place.slot, place.id]);

function draw(place, content) {
  const moved = shownPage && shownPage !== pageOf(place);
  shownPage = pageOf(place);
  const hadFocus = main.contains(document.activeElement);
  update(main, h("div.stack", content));
  document.title = `${main.querySelector("h1")?.textContent ?? "Dashboard"} · Ennui`;
  if (moved) scrollTo(0, 0);
  if ((moved || hadFocus) && document.activeElement === document.body) main.focus({ preventScroll: true });
}

/** Through an outage the last figures, and any half-filled form, stay on the page. */
function fail(place, error) {
  const text = isFinal(error) ? [`This cannot be shown: ${error.message}. `, h("a", { href: "#" }, "Go to the start")] : `${error.message} Trying again…`;
  const alert = notice("worn.failure", { role: "alert", "data-key": "failure" }, text);
  const old = main.querySelector(".failure");
  if (isFinal(error) || shownPage !== pageOf(place)) draw(place, alert);
  else if (old) update(old, text);
  else main.firstChild.prepend(alert);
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
  setKey(null);
  sidebar(null);
  shownPage = "sign-in";
  document.title = "Ennui";
  document.querySelector("dialog")?.close();
  main.replaceChildren(signIn(problem));
  main.querySelector("input").focus();
}

// The second click of a double click would land on whatever the first has put there, such as its own undoing.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
addEventListener("hashchange", show);
addEventListener("refresh", show);
document.addEventListener("visibilitychange", () => hasKey() && !paused && !document.hidden && show());
show();
