// The editor's comforts: live previews, images that upload at once, time zones, and a warning of unsaved changes.

const editor = /** @type {HTMLFormElement} */ (document.getElementById("editor"));

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (editor.elements.namedItem(name));

function preview() {
  /** @type {NodeListOf<HTMLElement>} */ (editor.querySelectorAll(".ad-preview")).forEach(({ dataset }, i) => {
    /** @param {string} name */
    const typed = (name) => field(`anchors[${i}].${name}`).value.trim();
    const text = typed("text").replace(/\{\s*topic\s*\|\s*([^{}]*?)\s*\}/gi, "$1") || "Your text appears here";
    const wanted = { brand: field("brand").value, text, cta: typed("cta"), image: typed("image_url"), layout: typed("layout") };
    for (const [name, value] of Object.entries(wanted)) {
      if (dataset[name] !== value) dataset[name] = value;
    }
  });
}

/** @param {HTMLInputElement} input */
async function upload(input) {
  const image = input.files?.[0];
  const note = document.getElementById(`${input.id}-note`);
  if (!image || !note) return;
  const body = new FormData();
  body.append("image", image);
  note.querySelector(".fault")?.remove();
  /** @type {{url?: string, error?: string}} */
  const answer = await fetch("/console/images", { method: "POST", body, headers: { "X-CSRF-Token": field("csrf").value } })
    .then((response) => response.json())
    .catch(() => ({ error: "The image could not be sent. It may be too large." }));
  input.value = "";
  input.ariaInvalid = answer.url ? null : "true";
  if (answer.url) {
    field(input.name.replace(/file$/, "image_url")).value = answer.url;
    preview();
  } else {
    note.prepend(Object.assign(document.createElement("p"), { className: "fault", role: "alert", textContent: answer.error }));
  }
}

/** @param {Event} event */
const warn = (event) => event.preventDefault();

function markUnsaved() {
  document.getElementById("unsaved")?.removeAttribute("hidden");
  addEventListener("beforeunload", warn);
}

editor.addEventListener("input", ({ target }) => {
  markUnsaved();
  preview();
  if (target instanceof HTMLInputElement && target.type === "file") upload(target);
});

// A browser sends a half-typed date or number as an empty one, which would mean no limit.
editor.addEventListener("submit", (event) => {
  const broken = [...editor.querySelectorAll("input")].find((input) => input.validity.badInput);
  if (broken) {
    event.preventDefault();
    broken.closest("details")?.setAttribute("open", "");
    broken.reportValidity();
  } else {
    removeEventListener("beforeunload", warn);
  }
});

document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
if ("blank" in editor.dataset) field("time_zone").value = new Intl.DateTimeFormat().resolvedOptions().timeZone;
if ("unsaved" in editor.dataset) markUnsaved();
preview();
