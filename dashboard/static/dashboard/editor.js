// Asks before a switch or a link takes unsaved edits away, and saves a draft on Ctrl+S.
const form = document.getElementById("editor");
let isEdited = form.hasAttribute("data-unsaved");

form.addEventListener("input", ({ target }) => (isEdited ||= Boolean(target.name)));
form.addEventListener("submit", () => (isEdited = false));
addEventListener("beforeunload", (leaving) => isEdited && leaving.preventDefault());

addEventListener("keydown", (key) => {
  const save = form.querySelector('[value="draft"]');
  if (!save || key.key !== "s" || !(key.ctrlKey || key.metaKey)) return;
  key.preventDefault();
  save.focus(); // Leaving a field is what adds a keyword that is still being typed.
  save.click();
});
