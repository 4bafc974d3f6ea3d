// What every page shares. Each page also works without it.

const localTime = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });
for (const time of document.querySelectorAll("time")) {
  time.title = localTime.format(new Date(time.dateTime));
  if ("local" in time.dataset) time.textContent = time.title;
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? /** @type {HTMLElement} */ (event.target).dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && "submit" in target.dataset) target.form?.requestSubmit();
});

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.copy) return;
  const source = document.querySelector(target.dataset.copy);
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    target.textContent = "Copied";
  } catch { // browsers keep the clipboard from pages without TLS
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

/** @type {HTMLElement | null} */ (document.querySelector("[aria-invalid]"))?.focus();
