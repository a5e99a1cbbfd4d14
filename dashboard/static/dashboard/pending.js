// Keeps the waiting card up to date, and reloads the page once there is evidence to show.
async function poll() {
  const response = await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const [fresh, shown] = [page, document].map((root) => root.getElementById("pending"));
    if (!fresh) return location.reload();
    if (fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
  }
  setTimeout(poll, 1000);
}

setTimeout(poll, 1000);
