// Builds elements, and brings the page up to date in place. A string only ever becomes a text node.

const PROPERTIES = ["onclick", "oninput", "onchange", "onsubmit", "onerror", "chart"];

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", { href }, "Text")`. Attributes are optional, and empty children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (PROPERTIES.includes(name)) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

/** Makes the parent's children match these, keeping focus, typed text and open sections. */
export function update(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = nodes(children).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(identity(fresh))?.shift();
    return old ? patch(old, fresh) : fresh;
  });
  for (const old of [...spare.values()].flat()) {
    // A row that has dropped out of its list stays for as long as the keyboard is on it.
    if (old.matches?.("li[data-key]:has(:focus-visible)")) wanted.push(old);
    else old.remove();
  }
  let cursor = parent.firstChild;
  for (const node of wanted) {
    // Moving the focused node would blur it, so the others move around it.
    const stays = node === cursor || (node.parentNode === parent && node.contains(document.activeElement));
    if (stays) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;

function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of PROPERTIES) if (name in fresh) old[name] = fresh[name];
  if (old.matches("ennui-chart, img, [data-still]")) return old;
  if (old.matches("input:not(:focus)") && old.defaultValue !== fresh.defaultValue) old.value = fresh.value;
  if (old.matches("select:not(:focus) > option") && old.defaultSelected !== fresh.defaultSelected) old.selected = fresh.defaultSelected;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  update(old, [...fresh.childNodes]);
  return old;
}
