// The theme, the menu and the time zone. It runs before the page is drawn, so nothing flashes.
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  // The admin's own script reads the same key.
  const chosenTheme = () => JSON.parse(localStorage.getItem("adminTheme")) ?? "auto";

  const applyTheme = () => {
    const isDark = chosenTheme() === "auto" ? systemIsDark.matches : chosenTheme() === "dark";
    root.classList.toggle("dark", isDark);
    root.classList.toggle("light", !isDark);
  };
  applyTheme();
  systemIsDark.addEventListener("change", applyTheme);

  // The sign-in page sets it, so the first page is already in the viewer's zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `levers_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  addEventListener("DOMContentLoaded", () => {
    const [sidebar, menu, themes] = ["#sidebar", "[data-menu]", "[data-theme]"].map((one) => document.querySelector(one));
    if (!sidebar) return;
    themes.value = chosenTheme();
    themes.addEventListener("change", () => {
      localStorage.setItem("adminTheme", JSON.stringify(themes.value));
      applyTheme();
    });

    const showMenu = (isOpen) => {
      if (isOpen === sidebar.hasAttribute("data-open")) return;
      sidebar.toggleAttribute("data-open", isOpen);
      menu.ariaExpanded = isOpen;
      (isOpen ? sidebar.querySelector("a") : menu).focus();
    };
    addEventListener("click", ({ target }) => sidebar.contains(target) || showMenu(menu.contains(target)));
    addEventListener("keydown", ({ key }) => key === "Escape" && showMenu(false));
  });
}
