// Ennui in the browser: fills each [data-ennui-slot] from its <template>, and reports views and clicks.
// On an error, a timeout or an empty answer, the element keeps what the page put there.
(() => {
  "use strict";
  if (window.ennui?.fill) return;

  const script = document.currentScript;
  const service = (script.dataset.service ?? new URL(".", script.src).href).replace(/\/$/, "");
  const words = (text) => (text ?? "").split(",").map((word) => word.trim()).filter(Boolean);
  const watchers = new WeakMap();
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
    for (const root of copy.children) root.dataset.ennuiId = item.id;
    return copy;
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

  function track(roots, impression, confirmsViews) {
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
      root.addEventListener("click", onClick, true);
      root.addEventListener("auxclick", onClick, true);
      if (!confirmsViews) continue;
      [root, ...root.querySelectorAll("*")].filter((element) => standsFor(roots, element) && hasNoBox(element)).forEach(boxBareText);
      // All are watched, since a style sheet or a narrower window may take the root's box away later.
      for (const element of [root, ...root.querySelectorAll("*")]) watcher.observe(element);
    }
    return watcher;
  }

  // Only what the page states. Keys come from the attributes' names, as `dataset` would change their hyphens.
  function context(element, prefix) {
    const stated = [...element.attributes].filter(({ name, value }) => name.startsWith(prefix) && value);
    return Object.fromEntries(stated.map(({ name, value }) => [name.slice(prefix.length), value]));
  }

  async function ask(element, overrides) {
    const settings = element.dataset;
    const shown = [...document.querySelectorAll("[data-ennui-id]")]
      .filter((other) => !pending.has(other.closest("[data-ennui-slot]")) && !element.contains(other))
      .map((other) => other.dataset.ennuiId);
    const stated = { ...context(script, "data-context-"), ...context(element, "data-ennui-context-"), ...overrides.context };
    const response = await fetch(`${service}/recommend`, {
      method: "POST",
      signal: AbortSignal.timeout(Number(settings.ennuiTimeout ?? script.dataset.timeout ?? 1500)),
      body: JSON.stringify({
        slot: settings.ennuiSlot || "default",
        count: Number(settings.ennuiCount ?? 1),
        segment: settings.ennuiSegment,
        tags: words(settings.ennuiTags),
        about: settings.ennuiAbout || undefined,
        viewer: viewer(),
        ...overrides,
        context: Object.keys(stated).length ? stated : undefined,
        exclude: [...new Set([...(overrides.exclude ?? []), ...shown])].slice(0, 1000),
      }),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    return answer;
  }

  async function show(element, overrides) {
    let answer = null;
    try {
      const template = element.querySelector(":scope > template");
      if (!template) throw new Error("the element has no <template>");
      answer = await ask(element, overrides);
      if (answer.items.length) {
        const copies = answer.items.map((item) => render(template, item));
        const confirmsViews = element.dataset.ennuiViews !== "off";
        const roots = copies.map((copy) => [...copy.children]);
        const watch = (item, at) => item.impression && track(roots[at], item.impression, confirmsViews);
        watchers.get(element)?.forEach((watcher) => watcher?.disconnect());
        element.replaceChildren(template, ...copies);
        watchers.set(element, answer.items.map(watch));
      }
    } catch (error) {
      answer = null;
      console.warn("ennui: keeping the page's own content:", error.message);
    }
    pending.delete(element);
    element.dataset.ennuiState = answer?.items.length ? "filled" : "kept";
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
