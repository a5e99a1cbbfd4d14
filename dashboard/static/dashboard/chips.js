// One tool's keywords as chips. The field that the form posts stays a list with commas.
import { element } from "./dom.js";

const SEPARATOR = /[,;，；、\n\t]/;
export const split = (text) => text.split(SEPARATOR).map((word) => word.trim().replace(/\s+/g, " ")).filter(Boolean);

export class Chips {
  constructor(input) {
    this.input = input;
    this.posted = Object.assign(document.createElement("input"), { type: "hidden", name: input.name, value: input.value });
    this.byKeyword = new Map();
    input.removeAttribute("name");
    input.after(this.posted);
    split(input.value).forEach((keyword) => this.#draw(keyword));
    input.value = "";
    this.#showHint();
    if (!input.readOnly) this.#listen(input, input.parentElement);
  }

  get keywords() {
    return [...this.byKeyword.keys()];
  }

  #draw(keyword) {
    const chip = element("span", "lv-chip", element("bdi", "", keyword), element("small", ""));
    if (!this.input.readOnly) {
      const remove = element("button", "", "×");
      chip.append(Object.assign(remove, { type: "button", tabIndex: -1, ariaLabel: `Remove ${keyword}` }));
    }
    chip.dataset.keyword = keyword;
    this.byKeyword.set(keyword, chip);
    this.input.before(chip);
  }

  #showHint() {
    this.input.placeholder = this.byKeyword.size ? "" : this.input.dataset.empty;
  }

  #changed() {
    this.posted.value = this.keywords.join(", ");
    this.#showHint();
    this.posted.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #add(text) {
    const known = new Set(this.keywords.map((keyword) => keyword.toLowerCase()));
    const fresh = split(text).filter((word) => !known.has(word.toLowerCase()) && known.add(word.toLowerCase()));
    fresh.forEach((keyword) => this.#draw(keyword));
    this.input.value = "";
    if (fresh.length) this.#changed();
  }

  #remove(chip) {
    this.#focus(chip.nextElementSibling);
    this.byKeyword.delete(chip.dataset.keyword);
    chip.remove();
    this.#changed();
  }

  #focus(node) {
    (node?.querySelector("button") ?? node)?.focus();
  }

  #listen(input, box) {
    input.addEventListener("blur", () => this.#add(input.value));
    const addIfSeparated = () => SEPARATOR.test(input.value) && this.#add(input.value);
    input.addEventListener("input", (typing) => typing.isComposing || addIfSeparated());
    input.addEventListener("compositionend", addIfSeparated);
    input.addEventListener("paste", (paste) => {
      // A field of one line would turn a pasted column into one long phrase.
      const text = paste.clipboardData.getData("text");
      if (!SEPARATOR.test(text)) return;
      paste.preventDefault();
      input.setRangeText(text.replace(/[\r\n\t]+/g, ","));
      this.#add(input.value);
    });
    box.addEventListener("click", ({ target }) => (target.matches("button") ? this.#remove(target.parentElement) : input.focus()));
    box.addEventListener("keydown", (key) => !key.isComposing && this.#press(key) && key.preventDefault());
  }

  // Returns whether the key was used.
  #press({ key, target, repeat }) {
    const here = target.closest(".lv-chip") ?? target;
    const before = here.previousElementSibling;
    if (here !== this.input) {
      if (key === "Delete" || key === "Backspace") repeat || this.#remove(here);
      else if (key === "ArrowLeft" || key === "ArrowRight") this.#focus(key === "ArrowLeft" ? before : here.nextElementSibling);
      else return false;
    } else if (key === "Enter") this.#add(here.value);
    // Holding Backspace stops at the chips, and one more press only selects the last.
    else if ((key === "ArrowLeft" || (key === "Backspace" && !repeat)) && !here.value) this.#focus(before);
    else return false;
    return true;
  }
}
