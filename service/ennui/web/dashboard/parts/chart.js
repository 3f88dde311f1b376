// <ennui-chart> draws a Vega-Lite chart. New data goes into the drawn chart; only a new design redraws it.

import { h } from "../dom.js";

// Colours are the page's CSS variables, so a chart follows light and dark by itself.
const CONFIG = {
  background: null,
  font: getComputedStyle(document.body).fontFamily,
  aria: false,
  view: { stroke: null },
  mark: { color: "var(--accent)" },
  axis: {
    domain: false,
    ticks: false,
    labelPadding: 8,
    labelFontSize: 11.5,
    labelColor: "var(--muted)",
    gridColor: "var(--line)",
    titleColor: "var(--muted)",
    titleFontSize: 12,
    titleFontWeight: 400,
    titlePadding: 10,
  },
  axisX: { grid: false, labelAngle: 0, labelOverlap: true, labelSeparation: 14 },
};

const tip = document.getElementById("tip");
const RETRY_MS = 3000;
let library;
let attempts = 0;

// A browser remembers that an import failed, so each attempt has an address of its own.
const loadLibrary = () =>
  (library ??= import(`../charts.js${attempts ? `?${attempts}` : ""}`).catch(() => {
    [library, attempts] = [undefined, attempts + 1];
  }));

function tooltip(_handler, event, _mark, value) {
  tip.hidden = !value;
  if (!value) return;
  tip.textContent = Object.entries(value).map(([name, text]) => `${name}: ${text}`).join("\n");
  const half = tip.offsetWidth / 2;
  tip.style.left = `${Math.min(Math.max(event.clientX, half), innerWidth - half)}px`;
  tip.style.top = `${event.clientY}px`;
}

class Chart extends HTMLElement {
  #chart;
  #design;
  #embedded;
  #queue = Promise.resolve();
  #watcher = new ResizeObserver(() => this.#schedule());

  get chart() {
    return this.#chart;
  }

  set chart(chart) {
    const same = JSON.stringify(chart) === JSON.stringify(this.#chart);
    this.#chart = chart;
    this.ariaLabel = chart.label;
    this.style.minHeight = `${chart.spec.height}px`;
    if (this.isConnected && !same) this.#schedule();
  }

  connectedCallback() {
    this.#watcher.observe(this);
  }

  disconnectedCallback() {
    this.#watcher.disconnect();
    this.#schedule();
  }

  #schedule() {
    this.#queue = this.#queue.then(() => this.#draw()).catch((error) => {
      this.replaceChildren(h("small", "This chart could not be drawn."));
      reportError(error);
    });
  }

  async #draw() {
    if (!(await loadLibrary())) {
      this.replaceChildren(h("small", "The chart could not be loaded. Trying again…"));
      return setTimeout(() => this.isConnected && this.#schedule(), RETRY_MS);
    }
    const { spec, data } = this.#chart;
    const width = this.clientWidth;
    const design = width && JSON.stringify([spec, width]);
    if (design === this.#design) {
      for (const [name, rows] of Object.entries(data)) this.#embedded?.view.data(name, structuredClone(rows));
      return this.#embedded?.view.resize().runAsync();
    }
    this.#design = design;
    this.#embedded?.finalize();
    this.#embedded = null;
    if (!width) return;
    const whole = { padding: 0, autosize: "fit", ...spec, width, datasets: structuredClone(data), config: CONFIG };
    // `ast` interprets expressions, as the page's security policy allows no eval.
    const options = { mode: "vega-lite", renderer: "svg", ast: true, actions: false, defaultStyle: false, tooltip };
    this.#embedded = await window.vegaEmbed(this, whole, options);
    this.role = "img";
    this.ariaLabel = this.#chart.label;
  }
}

addEventListener("hashchange", () => (tip.hidden = true));
customElements.define("ennui-chart", Chart);

/** `data` holds the rows of each data set that the spec names. */
export const chart = (label, spec, data) => h("ennui-chart", { chart: { label, spec, data } });
