// Builds and updates DOM nodes. Text only ever becomes a text node, so nothing is parsed as markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child, flat: unknown}} Children an array; JSDoc has no Child[] here */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
export function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [child instanceof Node ? child : String(child)];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/**
 * Like `show`, but reuses the nodes in place, so that focus, selection and scrolling outlive a refresh.
 * Of the handlers it carries over only `onclick`, so the content must hold no form fields.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  matchChildren(parent, h("div", {}, children));
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function matchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const present = [...old.childNodes];
  for (const surplus of present.slice(wanted.length)) surplus.remove();
  wanted.forEach((node, index) => (index < present.length ? match(present[index], node) : old.append(node)));
}

/**
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function match(old, fresh) {
  if (old.nodeName !== fresh.nodeName) {
    old.replaceWith(fresh);
  } else if (old instanceof Element && fresh instanceof Element) {
    for (const name of old.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
    matchChildren(old, fresh);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
}
