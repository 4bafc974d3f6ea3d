// An ad lies over its host's own content, in a shadow root. So the host keeps its size and its children,
// which a framework may own, and neither's styles reach the other.

import { quietly } from "./quietly.js";

const imageWait = 1000;
const smallestText = 13;

/** @type {CSSStyleSheet | undefined} */
let sheet;

/** @type {WeakMap<Element, () => void>} */
const erasers = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {string} className
 * @param {(Node | string | undefined)[]} children strings stay text
 */
function make(name, className, ...children) {
  const element = document.createElement(name);
  element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Resolves to an ad's picture, or to nothing if it is broken. A slow one gets its room now and appears later.
 * @param {string} [url]
 * @returns {Promise<HTMLElement | undefined>}
 */
export const loadPicture = (url) =>
  new Promise((resolve) => {
    if (!url) return resolve(undefined);
    const image = make("img", "");
    const picture = make("span", "picture", image);
    image.addEventListener("load", () => resolve(picture));
    image.addEventListener("error", () => resolve(void image.remove()));
    Object.assign(image, { alt: "", referrerPolicy: "no-referrer", src: url });
    setTimeout(resolve, imageWait, picture);
  });

/**
 * Makes text fit: by shrinking it, or else by leaving out the picture, or else by cutting it after the last whole line.
 * @param {HTMLElement} text
 * @param {HTMLElement} [picture]
 */
function fit(text, picture) {
  const { style } = text;
  if (picture) text.closest("a")?.prepend(picture);
  style.fontSize = style.webkitLineClamp = "";
  let size = parseFloat(getComputedStyle(text).fontSize);
  const overflows = () => text.scrollHeight > text.clientHeight + 2;
  while (overflows() && size > smallestText) style.fontSize = `${--size}px`;
  if (!overflows()) return;
  if (picture) {
    picture.remove();
    fit(text);
  } else {
    style.webkitLineClamp = `${Math.floor((text.clientHeight + 1) / (size * 1.3)) || 1}`;
  }
}

/**
 * Shows a host's own content again.
 * @param {Element} host
 */
export const erase = (host) => erasers.get(host)?.();

/**
 * Draws an ad, and returns its link, which leads nowhere yet.
 * @param {HTMLElement} host
 * @param {AdloopCreative} ad
 * @param {HTMLElement} [picture]
 */
export function draw(host, ad, picture) {
  if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(STYLES); // no content security policy forbids a constructed sheet
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const label = make("span", "label", make("b", "", host.dataset.adloopLabel || "Ad"), " ", ad.brand);
  const text = make("span", "text", ad.text);
  const body = make("span", "body", make("span", "words", label, " ", text), " ", ad.cta && make("span", "cta", ad.cta));
  const link = make("a", "", picture, body);
  const frame = make("div", "", link);
  const resizes = new ResizeObserver(quietly(() => fit(text, picture)));
  link.dataset.layout = host.dataset.adloopLayout || ad.layout;
  link.dir = label.dir = "auto"; // a label with its own direction does not decide the ad's
  erase(host);
  root.adoptedStyleSheets = [sheet];
  root.replaceChildren(frame, make("slot", ""));
  resizes.observe(frame);
  erasers.set(host, () => {
    resizes.disconnect();
    frame.remove();
  });
  return link;
}
