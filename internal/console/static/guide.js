// Shows the page afresh when the first ad, or a request that got none, has arrived.

const steps = /** @type {HTMLElement | null} */ (document.querySelector("[data-waiting]"));

async function check() {
  try {
    const { state } = await (await fetch("/console/start/progress")).json();
    if (state !== steps?.dataset.state) location.reload();
  } catch { // the server may be restarting
  }
  setTimeout(check, 2000);
}

if (steps) setTimeout(check, 1000);
