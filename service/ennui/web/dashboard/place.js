// Where the reader is. It is all in the address's fragment, so Back and bookmarks work.

import { queryOf } from "./api.js";

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const link = (place) => `#${queryOf(place)}`;
export const refresh = () => dispatchEvent(new Event("refresh"));

export function go(place) {
  location.hash = link(place);
}

/** Changes the address without adding a step to Back. */
export function replace(place) {
  history.replaceState(null, "", link(place));
}

/** The last view other than an item's, with its search and its page. */
export let lastList = null;

export function remember(place) {
  if (place.view !== "item") lastList = place;
}
