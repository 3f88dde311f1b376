// Ennui in the browser: fills each [data-ennui-slot] from its <template>, and reports views and clicks.
// On an error, a timeout or an empty answer, the element keeps what the page put there.
(() => {
  "use strict";
  if (window.ennui?.fill) return;

  const script = document.currentScript;
  const service = (script.dataset.service ?? new URL(".", script.src).href).replace(/\/$/, "");
  const words = (text) => (text ?? "").split(",").map((word) => word.trim()).filter(Boolean);
  const trackers = new WeakMap(); // by slot element: what stops the reports of its last answer
  const defaults = new WeakMap(); // by slot element: the page's own items, as elements by id
  const rendered = new WeakSet();
  const replaced = new WeakSet(); // slot elements whose own content has gone
  const pending = new Set();
  let queue = Promise.resolve();

  // Nothing is stored in the browser unless the page asks for it with data-remember.
  function viewer() {
    if (script.dataset.viewer || !("remember" in script.dataset)) return script.dataset.viewer || null;
    try {
      return (localStorage.ennuiViewer ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
    } catch {
      return null;
    }
  }

  // A string goes as text/plain, which needs no preflight and outlives the page.
  function report(feedback) {
    const url = `${service}/feedback`;
    const body = JSON.stringify(feedback);
    if (navigator.sendBeacon?.(url, body)) return;
    fetch(url, { method: "POST", body, mode: "no-cors", keepalive: true }).catch(() => {});
  }

  function webAddress(value) {
    try {
      const url = new URL(value, document.baseURI);
      return value && /^https?:$/.test(url.protocol) ? url.href : null;
    } catch {
      return null;
    }
  }

  // Values only ever become text or an http(s) address, never markup.
  function render(template, item) {
    const copy = document.importNode(template.content, true);
    const bind = (elements, name, apply) => {
      for (const element of copy.querySelectorAll(`${elements}[data-ennui-${name}]`)) {
        apply(element, String(item.data[element.getAttribute(`data-ennui-${name}`)] ?? ""));
      }
    };
    const link = (name) => (element, value) => {
      const address = webAddress(value);
      if (address) element.setAttribute(name, address);
      else if (name === "src") element.remove();
      else element.removeAttribute(name);
    };
    bind(":not(script, style)", "text", (element, value) => (element.textContent = value));
    bind("img", "alt", (element, value) => (element.alt = value));
    bind("img", "src", link("src"));
    bind("a", "href", link("href"));
    for (const root of copy.children) {
      root.dataset.ennuiId = item.id;
      rendered.add(root);
    }
    return [...copy.childNodes];
  }

  // Kept from before the first answer, unless the page has put in others since.
  function ownItems(element) {
    const own = new Map();
    const found = [...element.querySelectorAll("[data-ennui-id]")].filter((each) => each.closest("[data-ennui-slot]") === element);
    const outermost = found.filter((each) => each.dataset.ennuiId && !found.some((other) => other !== each && other.contains(each)));
    for (const each of outermost.filter((each) => !rendered.has(each))) {
      own.set(each.dataset.ennuiId, [...(own.get(each.dataset.ennuiId) ?? []), each]);
    }
    const known = [...(defaults.get(element)?.values() ?? [])].flat();
    if ([...own.values()].flat().some((each) => !known.includes(each))) replaced.delete(element);
    if (!replaced.has(element)) defaults.set(element, own);
    return defaults.get(element);
  }

  // An element with `display: contents` has no box, and so is never on screen. Its children stand for it.
  const hasNoBox = (element) => getComputedStyle(element).display === "contents";
  const standsFor = (roots, element) => roots.includes(element) || (hasNoBox(element.parentElement) && standsFor(roots, element.parentElement));

  function boxBareText(parent) {
    for (const node of [...parent.childNodes]) {
      if (node.nodeType !== Node.TEXT_NODE || !node.data.trim()) continue;
      parent.insertBefore(document.createElement("ennui-text"), node).append(node);
    }
  }

  function track(roots, impression, confirmsViews, signal) {
    let clicked = false;
    const onClick = (event) => {
      if (clicked || event.button > 1 || !event.target.closest("a[href], [data-ennui-click]")) return;
      clicked = true;
      report({ impression });
    };
    // Seen means half of the item, or for a tall one half of the window.
    const isSeen = ({ target, isIntersecting, intersectionRatio, intersectionRect }) =>
      isIntersecting && (intersectionRatio >= 0.5 || intersectionRect.height >= innerHeight / 2) && target.isConnected && standsFor(roots, target);
    const watcher = new IntersectionObserver(
      (entries) => {
        if (!entries.some(isSeen)) return;
        watcher.disconnect();
        report({ impression, event: "view" });
      },
      { threshold: [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5] },
    );
    for (const root of roots) {
      root.addEventListener("click", onClick, { capture: true, signal });
      root.addEventListener("auxclick", onClick, { capture: true, signal });
      if (!confirmsViews) continue;
      [root, ...root.querySelectorAll("*")].filter((element) => standsFor(roots, element) && hasNoBox(element)).forEach(boxBareText);
      // All are watched, since a style sheet or a narrower window may take the root's box away later.
      for (const element of [root, ...root.querySelectorAll("*")]) watcher.observe(element);
    }
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  // Only what the page states. Keys come from the attributes' names, as `dataset` would change their hyphens.
  function context(element, prefix) {
    const stated = [...element.attributes].filter(({ name, value }) => name.startsWith(prefix) && value);
    return Object.fromEntries(stated.map(({ name, value }) => [name.slice(prefix.length), value]));
  }

  async function ask(element, own, count, overrides) {
    const settings = element.dataset;
    const shown = [...document.querySelectorAll("[data-ennui-id]")]
      .filter((other) => !pending.has(other.closest("[data-ennui-slot]")) && !element.contains(other))
      .map((other) => other.dataset.ennuiId);
    const repeated = [...new Set(shown.filter((id) => own.has(id)))].slice(0, 1000);
    const stated = { ...context(script, "data-context-"), ...context(element, "data-ennui-context-"), ...overrides.context };
    const response = await fetch(`${service}/recommend`, {
      method: "POST",
      signal: AbortSignal.timeout(Number(settings.ennuiTimeout ?? script.dataset.timeout ?? 1500)),
      body: JSON.stringify({
        slot: settings.ennuiSlot || "default",
        count,
        segment: settings.ennuiSegment,
        tags: words(settings.ennuiTags),
        any_tags: settings.ennuiAnyTags ? words(settings.ennuiAnyTags) : undefined,
        exclude_tags: settings.ennuiExcludeTags ? words(settings.ennuiExcludeTags) : undefined,
        about: settings.ennuiAbout || undefined,
        viewer: viewer(),
        baseline: own.size ? [...own.keys()].slice(0, 1000) : undefined,
        shown: repeated.length ? repeated : undefined,
        ...overrides,
        context: Object.keys(stated).length ? stated : undefined,
        exclude: [...new Set([...(overrides.exclude ?? []), ...shown.filter((id) => !own.has(id))])].slice(0, 1000),
      }),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    return answer;
  }

  // The page's own elements stand for its own list, so that under the baseline policy readers see no change.
  function place(element, template, own, { items, degraded, missing }, count) {
    const isOwn = (item) => (degraded || item.decision === "baseline") && own.has(item.id);
    const ids = [...own.keys()];
    const places = items.map((item) => (isOwn(item) ? ids.indexOf(item.id) : -1));
    const lacksSome = missing?.some((id) => own.has(id));
    const keeps = !replaced.has(element) && (lacksSome || places.every((place, at) => place > (places[at - 1] ?? -1)));
    const nodes = items.map((item) => (isOwn(item) ? own.get(item.id) : keeps ? [] : render(template, item)));
    if (!keeps) {
      replaced.add(element);
      element.replaceChildren(template, ...nodes.flat());
    } else if (!lacksSome) {
      const passedOver = ids.slice(0, items.length < count ? ids.length : places.at(-1)).filter((_, at) => !places.includes(at));
      for (const each of passedOver.flatMap((id) => own.get(id))) each.remove();
    }

    trackers.get(element)?.abort();
    trackers.set(element, new AbortController());
    items.forEach(({ impression }, at) => {
      const roots = nodes[at].filter((node) => node instanceof Element);
      if (impression) track(roots, impression, element.dataset.ennuiViews !== "off", trackers.get(element).signal);
    });
    return keeps && lacksSome ? "kept" : "filled";
  }

  async function show(element, overrides) {
    let answer = null;
    let state = "kept";
    try {
      const template = element.querySelector(":scope > template");
      if (!template) throw new Error("the element has no <template>");
      const own = ownItems(element);
      const count = Number(overrides.count ?? element.dataset.ennuiCount ?? Math.min(own.size || 1, 50));
      answer = await ask(element, own, count, overrides);
      if (answer.items.length || (answer.missing && own.size)) state = place(element, template, own, answer, count);
    } catch (error) {
      answer = null;
      console.warn("ennui: keeping the page's own content:", error.message);
    }
    pending.delete(element);
    element.dataset.ennuiState = state;
    element.dispatchEvent(new CustomEvent("ennui", { bubbles: true, detail: answer }));
    return answer;
  }

  // One at a time, so that each request can exclude what the page already shows.
  function fill(element, overrides = {}) {
    pending.add(element);
    return (queue = queue.then(() => show(element, overrides)));
  }

  function start() {
    if (document.prerendering) document.addEventListener("prerenderingchange", start, { once: true });
    else if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
    else document.querySelectorAll("[data-ennui-slot]:not([data-ennui-manual])").forEach((element) => fill(element));
  }

  window.ennui = { fill };
  start();
})();
