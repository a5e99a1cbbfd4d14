// What the data attributes of buttons and forms do.
import { csrfToken } from "./dom.js";

function on(type, selector, handle) {
  addEventListener(type, (event) => {
    const control = event.target.closest?.(selector);
    if (control) handle(control, event);
  });
}

on("submit", "form:has([name=csrfmiddlewaretoken])", ({ elements }) => {
  elements.csrfmiddlewaretoken.value = csrfToken() ?? elements.csrfmiddlewaretoken.value;
});
on("change", "[data-live] select", (select) => select.form.requestSubmit());
on("click", "[data-confirm]", (button, click) => confirm(button.dataset.confirm) || click.preventDefault());

on("change", "[data-tick-all]", (all) => {
  for (const box of document.getElementsByName(all.dataset.tickAll)) box.checked = all.checked;
});

on("click", "[data-show]", (chosen) => {
  for (const button of chosen.parentElement.children) {
    button.ariaPressed = button === chosen;
    document.getElementById(button.dataset.show).hidden = button !== chosen;
  }
});

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  // Plain HTTP on another host has no clipboard, and the selection is then left to be copied.
  getSelection().selectAllChildren(source);
  await navigator.clipboard?.writeText(source.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
});

on("change", "[data-most-bytes]", (input) => {
  const most = Number(input.dataset.mostBytes);
  input.setCustomValidity(input.files[0]?.size > most ? `The limit is ${most / 2 ** 20} MB.` : "");
  input.reportValidity();
});

// A table that scrolls sideways must be reachable by keyboard.
for (const box of document.querySelectorAll(".lv-flush, .lv-scroll")) {
  new ResizeObserver(() => box.scrollWidth > box.clientWidth && (box.tabIndex = 0)).observe(box);
}
document.querySelector(".lv-tabs")?.scrollTo(document.querySelector(".lv-tabs [aria-current]")?.offsetLeft - 120, 0);
