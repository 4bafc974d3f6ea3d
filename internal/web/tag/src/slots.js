import { navigated, requestFor } from "./page.js";
import { quietly } from "./quietly.js";
import { draw, erase, loadPicture } from "./render.js";
import { post } from "./server.js";
import { reserve } from "./space.js";
import { whenViewable } from "./viewable.js";

/**
 * @typedef {object} Reply
 * @property {AdloopCreative & {campaign_id: string}} [ad]
 * @property {string} reason
 * @property {string} [detail]
 * @property {string} [request_id]
 * @property {string} [impression_url]
 * @property {string} [viewable_url]
 * @property {string} [click_url]
 */

/** @typedef {{key: string, outcome: Omit<AdloopOutcome, "placement">, stop?: () => void}} Slot */

const timeout = 3000;

/** How long a single-page app gets to write the new page's meta tags. */
const settling = 200;

/** A change to one of these asks for a new ad. */
const attributes = ["placement", "campaign", "user", "segment", "topic", "keywords", "layout"].map((name) => `data-adloop-${name}`);

/** @type {Map<HTMLElement, Slot>} */
const slots = new Map();

/** Slots ask in turn, so that each knows the campaigns of those before it. @type {Promise<unknown>} */
let turn = Promise.resolve();
let pageViews = 0;
let scheduled = false;

/** The page's address at the last scan, if there has been one. */
let scannedAt = "";

/** The slots that were there before the tag, until the first scan. Any other is found before its first paint. @type {HTMLElement[]} */
let earlier = [];

const selector = "[data-adloop-placement],[data-adloop-campaign]";
const hosts = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
const report = quietly(post);

/** @returns {AdloopOutcome[]} */
export const why = () => hosts().map(outcomeOf);

/**
 * @param {HTMLElement} host
 * @returns {AdloopOutcome}
 */
const outcomeOf = (host) => ({ placement: host.dataset.adloopPlacement ?? "", ...(slots.get(host)?.outcome ?? { state: "waiting" }) });

/**
 * @param {HTMLElement} host
 * @returns {Promise<Reply>}
 */
async function ask(host) {
  const signal = AbortSignal.timeout(timeout);
  try {
    const shown = new Set(why().flatMap((outcome) => outcome.campaign ?? []));
    const reply = await post("v1/decisions?tag", requestFor(host, [...shown].slice(-100)), { signal });
    const body = await reply.json();
    return reply.ok ? { ...body } : { reason: reply.status === 403 ? "unknown_site" : "refused", detail: body.detail };
  } catch {
    return { reason: signal.aborted ? "timeout" : "unreachable" };
  }
}

/**
 * Takes a slot's ad away, and lets the next scan start it again.
 * @param {HTMLElement} host
 */
function forget(host) {
  slots.get(host)?.stop?.();
  slots.delete(host);
  erase(host);
}

/**
 * @param {HTMLElement} host
 * @param {Slot} slot
 */
async function fill(host, slot) {
  /** @param {Slot["outcome"]} outcome */
  const tell = (outcome) => {
    slot.outcome = outcome;
    Object.assign(host.dataset, { adloopState: outcome.state, adloopReason: outcome.reason ?? "" });
    host.dispatchEvent(new CustomEvent("adloop", { bubbles: true, detail: outcomeOf(host) }));
  };
  const wanted = () => {
    if (!host.isConnected) forget(host);
    return slots.get(host) === slot;
  };
  const asking = quietly(async () => {
    const reply = wanted() ? await ask(host) : undefined;
    slot.outcome.campaign = reply?.ad?.campaign_id;
    return reply;
  });
  tell({ state: "loading" });
  const asked = turn.then(asking);
  turn = asked;
  const reply = (await asked) ?? { reason: "error" };
  const picture = await loadPicture(reply.ad?.image_url);
  await new Promise(requestAnimationFrame); // which a hidden tab holds back
  if (!wanted()) return;

  const { ad, reason, detail, request_id } = reply;
  if (!ad) {
    tell({ state: "empty", reason, detail, request_id });
    if (location.hash !== "#adloop-debug") return;
  }
  try {
    reserve(host, host.dataset.adloopLayout || ad?.layout, true);
    const link = draw(host, ad ?? { text: `No ad: ${reason}. ${detail ?? ""}`, layout: "text" }, picture);
    if (!ad) return;
    Object.assign(link, { href: reply.click_url, rel: "sponsored nofollow noopener" });
    report(`${reply.impression_url}`);
    slot.stop = whenViewable(link, () => report(`${reply.viewable_url}`));
    tell({ state: "filled", reason, campaign: ad.campaign_id, request_id });
  } catch (error) {
    erase(host);
    tell({ state: "empty", reason: "error", detail: `${error}` });
  }
}

/** @type {ResizeObserver} */
let undisplayed;

/** Fills each displayed slot that is new, or whose page or attributes have changed. It runs just before a paint. */
const scan = quietly(() => {
  const painted = performance.getEntriesByType("paint").length ? earlier : [];
  earlier = [];
  scannedAt = location.href;
  scheduled = false;
  for (const host of slots.keys()) if (!host.isConnected) forget(host);
  if (document.hidden || document.prerendering) return;
  if (navigated()) {
    pageViews++;
    turn = turn.then(() => new Promise((resolve) => setTimeout(resolve, settling)));
  }
  // Slots that name their campaign go first, so that the others can avoid it.
  for (const host of hosts().sort((a, b) => +!a.dataset.adloopCampaign - +!b.dataset.adloopCampaign)) {
    const key = JSON.stringify([pageViews, attributes.map((name) => host.getAttribute(name))]);
    const known = slots.get(host);
    if (known?.key === key) continue;
    forget(host);
    if (!host.getClientRects().length) {
      undisplayed.observe(host);
      continue;
    }
    /** @type {Slot} */
    const slot = { key, outcome: { state: "loading" } };
    undisplayed.unobserve(host);
    reserve(host, host.dataset.adloopLayout, !known && !painted.includes(host));
    slots.set(host, slot);
    quietly(fill)(host, slot);
  }
});

function schedule() {
  if (!scheduled) requestAnimationFrame(scan);
  scheduled = true;
}

export function refresh() {
  pageViews++;
  schedule();
}

/**
 * Reports whether a change adds, removes or alters a slot. It costs as much as the change, where a scan costs as much as the page.
 * @param {MutationRecord} change
 */
const touchesSlot = ({ attributeName, addedNodes, removedNodes }) =>
  attributeName || [...addedNodes, ...removedNodes].some((node) => node instanceof Element && (node.matches(selector) || node.querySelector(selector)));

/** Fills the page's slots, now and as they come. An app that changes page changes the document, so history needs no patching. */
export function watch() {
  earlier = hosts();
  undisplayed = new ResizeObserver(schedule);
  const changed = quietly((/** @type {MutationRecord[]} */ changes) => {
    if (!scheduled && (location.href !== scannedAt || changes.some(touchesSlot))) schedule();
  });
  new MutationObserver(changed).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: attributes });
  for (const event of ["visibilitychange", "prerenderingchange", "popstate"]) addEventListener(event, schedule, true);
  schedule();
}
