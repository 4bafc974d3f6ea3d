import { convert, findClick, sendUnsent } from "./convert.js";
import { quietly } from "./quietly.js";
import { draw, loadPicture } from "./render.js";
import { refresh, watch, why } from "./slots.js";
import { heightFor } from "./space.js";

/** @type {WeakMap<HTMLElement, object>} */
const latestPreviews = new WeakMap();

/**
 * @param {HTMLElement} element
 * @param {AdloopCreative} creative
 */
async function preview(element, creative) {
  const ad = { ...creative };
  latestPreviews.set(element, ad);
  element.style.minHeight = `${heightFor(element, element.dataset.adloopLayout || ad.layout || "card")}px`;
  const picture = await loadPicture(ad.image_url);
  if (latestPreviews.get(element) === ad) draw(element, ad, picture);
}

quietly(() => {
  // Before this script, adloop is at most the conversion snippet's queue.
  const earlier = /** @type {{why?: unknown, queue?: AdloopOrder[]} | undefined} */ (window.adloop);
  if (earlier?.why) return;
  window.adloop = { convert: quietly(convert), preview: quietly(preview), refresh, why };
  findClick();
  sendUnsent();
  for (const order of earlier?.queue ?? []) adloop.convert(order);
  watch();
})();
