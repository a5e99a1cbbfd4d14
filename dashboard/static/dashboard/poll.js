// Keeps each element with `data-poll` up to date, from that URL or from this page. It stops when
// the element comes back without the attribute, or does not come back. One with `data-placeholder`
// stands for the whole page, which is then reloaded.
const waiting = () => [...document.querySelectorAll("[data-poll]")];

// A reload would undo the click on a link that is still loading.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));

async function refresh(url, elements) {
  const text = await fetch(url || location.href).then((reply) => (reply.ok ? reply.text() : "")).catch(() => "");
  if (!text) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const shown of elements) {
    const fresh = page.getElementById(shown.id);
    // Rows with controls are swapped only once, at the end, and not from under someone's hand.
    const isOnce = "once" in shown.dataset;
    if (isOnce && fresh?.hasAttribute("data-poll")) continue;
    if (!fresh && "placeholder" in shown.dataset) isLeaving || location.reload();
    else if (!fresh || (isOnce && shown.querySelector(":checked, :focus"))) delete shown.dataset.poll;
    else if (!fresh.isEqualNode(shown)) shown.replaceWith(fresh);
  }
}

for (let pause = 500; waiting().length; pause = Math.min(pause * 1.1, 3000)) {
  await new Promise((resume) => setTimeout(resume, pause));
  if (document.hidden) continue;
  for (const [url, elements] of Map.groupBy(waiting(), (element) => element.dataset.poll)) await refresh(url, elements);
}
