const script = /** @type {HTMLScriptElement | null} */ (document.currentScript);

/**
 * Posts without cookies, and as plain text, which needs no preflight.
 * @param {string} url absolute, or relative to the tag's own
 * @param {object} [body]
 * @param {RequestInit} [options] by default the request outlives the page
 */
export const post = (url, body, options = { keepalive: true }) =>
  fetch(new URL(url, script?.src), { method: "POST", credentials: "omit", body: JSON.stringify(body), ...options });
