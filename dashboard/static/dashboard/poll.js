// Keeps each element with `data-poll` up to date, from that URL or from this page. It stops when
// the element comes back without the attribute, and reloads the page if it does not come back.
const waiting = () => [...document.querySelectorAll("[data-poll]")];

async function refresh(url, elements) {
  const response = await fetch(url || location.href).catch(() => null);
  if (!response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const shown of elements) {
    const fresh = page.getElementById(shown.id);
    if (!fresh) return location.reload();
    if (!fresh.isEqualNode(shown)) shown.replaceWith(fresh);
  }
}

for (let pause = 500; waiting().length; pause = Math.min(pause * 1.1, 3000)) {
  await new Promise((resume) => setTimeout(resume, pause));
  if (document.hidden) continue;
  for (const [url, elements] of Map.groupBy(waiting(), (element) => element.dataset.poll)) await refresh(url, elements);
}
