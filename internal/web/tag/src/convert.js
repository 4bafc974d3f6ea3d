import { quietly } from "./quietly.js";
import { post } from "./server.js";

const parameter = "adloop_click";
const outbox = "adloop_unsent";
const ordersKept = 20;
const remembered = 30 * 24 * 3600 * 1000;

/** @type {string | null | undefined} */
let click;

/** Keeps the click that led to this page for the site's later pages, or recalls an earlier page's. */
export const findClick = quietly(() => {
  if (navigator.globalPrivacyControl) return;
  // An app may have tidied its address before this script came.
  const landing = performance.getEntriesByType("navigation")[0]?.name || location.href;
  const arrived = new URL(landing).searchParams.get(parameter);
  click = arrived || click; // first, since storage may be forbidden
  const [stored, until] = localStorage.getItem(parameter)?.split(" ") ?? [];
  if (arrived && arrived !== stored) localStorage.setItem(parameter, `${arrived} ${Date.now() + remembered}`);
  else if (Date.now() < +until) click = stored;
  else if (stored) localStorage.removeItem(parameter);
});

/** @param {AdloopOrder} [order] */
export async function convert({ order_id, value, adloop_click } = {}) {
  findClick();
  adloop_click ||= click ?? "";
  if (!adloop_click || navigator.globalPrivacyControl) return false;
  // A value that is no number goes as it is, for the server to refuse and explain.
  const amount = Number(value ?? 0);
  return send({ adloop_click, order_id: `${order_id ?? ""}`, value: isFinite(amount) ? amount : `${value}` });
}

/** @returns {AdloopOrder[]} */
const unsent = () => JSON.parse(localStorage.getItem(outbox) ?? "[]");

const keep = quietly((/** @type {AdloopOrder} */ order) => localStorage.setItem(outbox, JSON.stringify([...unsent(), order].slice(-ordersKept))));

/**
 * Keeps an order for a later page if the server is down or busy. Sending one twice does no harm.
 * @param {AdloopOrder} order
 */
async function send(order) {
  const reply = await post("v1/conversions", order).catch(() => undefined);
  if (!reply || reply.status === 429 || reply.status >= 500) keep(order);
  else if (!reply.ok) console.warn("adloop:", (await reply.json()).detail);
  return !!reply?.ok;
}

/** Sends the orders that earlier pages could not. Each has its click. */
export const sendUnsent = quietly(() => {
  const orders = unsent();
  localStorage.removeItem(outbox);
  if (!navigator.globalPrivacyControl) for (const order of orders) quietly(send)(order);
});
