// Calls the actuator, and turns each failure into a message that says what to do.

import { whyNotReadable } from './access.js';
import { csrfHeaders } from './csrf.js';
import { state } from './state.js';

/** Without the user name and password that the address bar may hold, which fetch() refuses. */
export const PAGE = location.origin + location.pathname;

const READ_TIMEOUT_MILLIS = 30_000;

export class Failure extends Error {
  /** `denied` means that the application's security stopped the request before it reached the endpoint. */
  constructor(message, { denied = false, offline = false } = {}) {
    super(message);
    Object.assign(this, { denied, offline });
  }
}

// Without sessions, Spring Security replaces the CSRF token at every request. So no read starts during a write.
let writing = Promise.resolve();

export async function read(id, rest = '') {
  await writing;
  return send(urlOf(id, rest), { method: 'GET', signal: AbortSignal.timeout(READ_TIMEOUT_MILLIS) });
}

export async function write(method, id, rest, fields) {
  const url = urlOf(id, rest);
  const tokens = writing.then(() => csrfHeaders(url));
  const answer = tokens.then((candidates) => sendWithAny(candidates, url, { method, body: JSON.stringify(fields) }));
  // A dry run may take long, and its token is checked at its start.
  writing = Promise.race([answer, tokens.then(() => new Promise((resolve) => setTimeout(resolve, 1000)))]).catch(() => {});
  return answer;
}

async function sendWithAny([token, ...others], url, request) {
  try {
    return await send(url, { ...request, headers: { 'Content-Type': 'application/json', ...token } });
  } catch (failure) {
    if (failure.denied && others.length > 0) return sendWithAny(others, url, request);
    throw failure;
  }
}

function urlOf(id, rest) {
  const reason = whyNotReadable(id);
  if (reason) throw new Failure(reason);
  return new URL(state.settings.endpoints[id].path + rest, PAGE);
}

export async function send(url, request) {
  const headers = { Accept: 'application/json', ...request.headers };
  const response = await fetch(url, { ...request, headers, redirect: 'manual', cache: 'no-store' }).catch(() => {
    const caution = request.method === 'GET' ? '' : ' The request may have been carried out all the same.';
    throw new Failure(`The server does not answer.${caution}`, { offline: true });
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw failureOf(response, body, `${request.method} ${url.pathname}`);
}

function failureOf(response, body, what) {
  // Spring Boot's own error page has an "error" too, beside a "status".
  if (body?.error && !body.status) return new Failure(body.error);
  if (response.status === 401 || response.type === 'opaqueredirect') {
    return new Failure(`${what} needs a login. Log in, and reload this page.`, { denied: true });
  }
  if (response.status === 403) {
    return new Failure(`${what} is forbidden to this user. Allow it in the application's SecurityFilterChain, and reload this page.`, { denied: true });
  }
  return new Failure(`${what} gave an unexpected answer, with status ${response.status}. See the server's log.`);
}
