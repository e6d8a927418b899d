// Builds and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

/** Creates an element. Attributes and children that are null, undefined or false are left out. */
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const HANDLERS = ['onclick', 'onsubmit', 'oninput', 'onclose'];

const isAbsent = (value) => value == null || value === false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    // The Content-Security-Policy forbids style attributes, but not the style object.
    else if (name === 'style') Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else element.setAttribute(name, value === true ? '' : value);
  }
  // An absent child keeps its place, so that its siblings keep theirs in patch().
  children.flat(Infinity).forEach((child) => element.append(isAbsent(child) ? '' : child));
  return element;
}

/** Makes an element look like a new one. Its nodes stay, and with them the focus and what the user has typed. */
export function patch(old, next) {
  if (old.nodeName !== next.nodeName || old.id !== next.id) {
    old.replaceWith(next);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
  } else {
    patchAttributes(old, next);
    const children = [...next.childNodes];
    children.forEach((child, i) => (old.childNodes[i] ? patch(old.childNodes[i], child) : old.append(child)));
    while (old.childNodes.length > children.length) old.lastChild.remove();
  }
}

function patchAttributes(old, next) {
  old.getAttributeNames().filter((name) => !next.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  HANDLERS.forEach((name) => (old[name] = next[name]));
}
