// Asks before a switch or a link takes unsaved edits away, and saves a draft on Ctrl+S.
const form = document.getElementById("editor");
let isEdited = form.hasAttribute("data-unsaved");

form.addEventListener("input", ({ target }) => (isEdited ||= Boolean(target.name)));
form.addEventListener("submit", async (submit) => {
  if (!isEdited) return;
  // The way through the sign-in page would lose the edits.
  submit.preventDefault();
  const reply = await fetch(form.dataset.session, { method: "HEAD", redirect: "manual" }).catch(() => null);
  const notice = document.getElementById("signed-out");
  notice.hidden = reply?.type !== "opaqueredirect";
  if (!notice.hidden) return notice.scrollIntoView({ block: "center" });
  isEdited = false;
  form.requestSubmit(submit.submitter);
});
addEventListener("beforeunload", (leaving) => isEdited && leaving.preventDefault());

addEventListener("keydown", (key) => {
  const save = form.querySelector('[value="draft"]');
  if (!save || key.key !== "s" || !(key.ctrlKey || key.metaKey)) return;
  key.preventDefault();
  save.focus(); // Leaving a field is what adds a keyword that is still being typed.
  save.click();
});
