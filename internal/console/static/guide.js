// Gives the first campaign the browser's time zone, and shows the page afresh when the first ad, or a request that got none, has arrived.

const steps = /** @type {HTMLElement | null} */ (document.querySelector("[data-waiting]"));

async function check() {
  try {
    const { state } = await (await fetch("/console/start/progress")).json();
    if (state !== steps?.dataset.state) location.reload();
  } catch { // the server may be restarting
  }
  setTimeout(check, 2000);
}

document.getElementById("zone")?.setAttribute("value", new Intl.DateTimeFormat().resolvedOptions().timeZone);
if (steps) setTimeout(check, 1000);
