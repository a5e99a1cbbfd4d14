// Asks before a switch or a link takes unsaved edits away.
const form = document.getElementById("editor");
let isEdited = false;

form.addEventListener("input", () => (isEdited = true));
form.addEventListener("submit", () => (isEdited = false));
addEventListener("beforeunload", (leaving) => isEdited && leaving.preventDefault());
