import heights from "../heights.json";

/** The least heights, in pixels, of a full ad and of one on a single line. */
const roomy = 48;
const oneLine = 16;

/**
 * Returns the height of a layout, or for none, of the one that suits the host's width.
 * @param {HTMLElement} host
 * @param {string} [layout]
 */
export const heightFor = (host, layout = "") =>
  /** @type {Record<string, number>} */ (heights)[layout] || (host.offsetWidth < 480 ? heights.card : heights.banner);

/**
 * Gives room to a host that has too little, if that moves nothing in view. An ad fits itself to whatever room there is.
 * @param {HTMLElement} host
 * @param {string | undefined} layout
 * @param {boolean} anyway whether to grow a host in view that cannot hold even a line
 */
export function reserve(host, layout, anyway) {
  const below = host.getBoundingClientRect().top >= innerHeight;
  if (!host.offsetWidth && (below || anyway)) Object.assign(host.style, { width: "300px", maxWidth: "100%" }); // an empty item of a flex row
  if (host.offsetHeight < (below ? roomy : anyway ? oneLine : 0)) host.style.minHeight = `${heightFor(host, layout)}px`;
}
