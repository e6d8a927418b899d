// Gets the CSRF token that the application's Spring Security wants with a write, if it wants one.

/** Returns the headers to try, in turn. The endpoint itself is asked, since the page may be under another filter chain. */
export async function csrfHeaders(url) {
  const request = { method: 'OPTIONS', headers: { 'Ringshard-Csrf': 'fetch', Accept: 'application/json' }, redirect: 'manual' };
  const response = await fetch(url, request).catch(() => null); // The write then fails too, and says why.
  const name = response?.headers.get('Ringshard-Csrf-Header');
  if (!name) return [{}];
  // csrf.spa() wants the cookie's value in the header. Every other set-up wants the token as the server gave it.
  const cookie = name === 'X-XSRF-TOKEN' && document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
  return [cookie, response.headers.get('Ringshard-Csrf-Token')].filter(Boolean).map((token) => ({ [name]: token }));
}
