// The review queue's keys. Each presses a control of the form, which works without them.

const criteria = [...document.querySelectorAll(".criterion")];
const note = document.querySelector("textarea");
let marked = 0;
let sent = false;

/** @param {string} id */
const press = (id) => document.getElementById(id)?.click();

/** @param {number} line */
function mark(line) {
  marked = Math.max(0, Math.min(line, criteria.length - 1));
  criteria.forEach((criterion, i) => criterion.classList.toggle("marked", i === marked));
}

/** @param {string} points "0" clears the score */
function score(points) {
  for (const radio of criteria[marked]?.querySelectorAll("input") ?? []) radio.checked = radio.value === points;
  if (points !== "0") mark(marked + 1);
}

/** @type {Record<string, () => void>} */
const keys = {
  a: () => press("approve"), r: () => press("reject"), s: () => press("skip"), o: () => press("open"), "?": () => press("help-button"),
  j: () => mark(marked + 1), k: () => mark(marked - 1), n: () => note?.focus(),
  ...Object.fromEntries([..."012345"].map((points) => [points, () => score(points)])),
};

/**
 * While a sheet is open, only its own key counts.
 * @param {string} key
 */
function actionFor(key) {
  if (document.querySelector("#confirm:popover-open")) return key === "y" ? () => press("confirm-reject") : undefined;
  if (document.querySelector(":popover-open")) return key === "?" ? keys[key] : undefined;
  return keys[key];
}

document.addEventListener("keydown", (event) => {
  if (event.target === note && event.key === "Escape") note?.blur();
  const typing = event.target instanceof HTMLTextAreaElement || event.target instanceof HTMLSelectElement;
  // A key that is held down must not judge one draft after another.
  if (typing || sent || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = actionFor(event.key.toLowerCase());
  if (action) event.preventDefault();
  action?.();
});

criteria.forEach((criterion, i) => criterion.addEventListener("focusin", () => mark(i)));
document.getElementById("verdict")?.addEventListener("submit", ({ submitter }) => (sent = submitter?.hidden === false));
addEventListener("pageshow", () => (sent = false));
mark(0);
