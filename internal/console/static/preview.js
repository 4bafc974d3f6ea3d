// Draws each .ad-preview with the tag's own renderer, and again whenever its data attributes change.

/** @param {HTMLElement} element */
function draw(element) {
  const { brand, text = "", cta, image, layout } = element.dataset;
  adloop.preview(element, { brand, text, cta, image_url: image, layout });
}

const tag = document.createElement("script");
tag.src = "/tag.js";
tag.addEventListener("load", () => {
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".ad-preview"))) {
    new MutationObserver(() => draw(element)).observe(element, { attributeFilter: ["data-brand", "data-text", "data-cta", "data-image", "data-layout"] });
    draw(element);
  }
});
document.head.append(tag);
