// What the server's settings let the page do, and which setting would allow the rest.

import { state } from './state.js';

export function whyNotReadable(id) {
  if (state.settings.endpoints[id]) return null;
  return `The ${id} endpoint is not exposed. Add ${id} to management.endpoints.web.exposure.include, and see that management.endpoint.${id}.access is not none.`;
}

export function whyNotWritable(id) {
  if (state.settings.endpoints[id]?.writable) return null;
  return whyNotReadable(id) ?? `The ${id} endpoint is read-only. To use it from here, set management.endpoint.${id}.access=unrestricted.`;
}
