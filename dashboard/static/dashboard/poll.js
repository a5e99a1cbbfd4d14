// Keeps each element with `data-poll` up to date, from that URL or from this page. It stops when
// the element comes back without the attribute, and reloads the page if it does not come back.
const waiting = () => [...document.querySelectorAll("[data-poll]")];

async function refresh(url, elements) {
  const text = await fetch(url || location.href).then((reply) => (reply.ok ? reply.text() : "")).catch(() => "");
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const shown of elements) {
    const fresh = page.getElementById(shown.id);
    // Following a link cuts the reply short, and a reload would then undo the click.
    if (!fresh) return text.includes("</html>") && location.reload();
    // Rows with controls are swapped only once, at the end, and not from under someone's hand.
    if ("once" in shown.dataset && "poll" in fresh.dataset) continue;
    if ("once" in shown.dataset && shown.querySelector(":checked, :focus")) delete shown.dataset.poll;
    else if (!fresh.isEqualNode(shown)) shown.replaceWith(fresh);
  }
}

for (let pause = 500; waiting().length; pause = Math.min(pause * 1.1, 3000)) {
  await new Promise((resume) => setTimeout(resume, pause));
  if (document.hidden) continue;
  for (const [url, elements] of Map.groupBy(waiting(), (element) => element.dataset.poll)) await refresh(url, elements);
}
