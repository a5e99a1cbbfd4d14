// Shows what "Try a message" decided: beside the message, and on each tool's row.
import { counted, element, folded } from "./dom.js";

const outcome = document.getElementById("outcome");
const hint = [...outcome.children];
const MOST_LISTED = 8;

export function showOutcome(answer, rows, { isInContext, reveal }) {
  markRows(answer?.tools ? answer : { tools: [], matches: {} }, rows);
  if (!answer) return outcome.replaceChildren(...hint);
  if (answer.problem) return outcome.replaceChildren(element("p", "lv-bad", answer.problem));
  const said = element("p", "lv-said", ...answer.pieces.map(([text, isMatch]) => (isMatch ? element("mark", "", text) : text)));
  const kept = answer.tools.filter((tool) => tool.is_kept).length;
  const saving = answer.saved_tokens ? `, ${counted(answer.saved_tokens, "token")} fewer` : "";
  const notes = [
    isInContext && "It is tried after the turns that came before it.",
    answer.forced_tool && `Forcing would call ${answer.forced_tool} first.`,
    !answer.in_scope && "The scope filter would refuse it.",
  ];
  outcome.replaceChildren(
    Object.assign(said, { dir: "auto" }),
    element("p", "", element("span", "lv-tag", answer.label), " ", element("strong", "", `Keeps ${kept} of ${counted(answer.tools.length, "tool")}${saving}.`)),
    ...notes.filter(Boolean).map((note) => element("p", "lv-hint", note)),
    ...groups(answer.tools).map(([title, names]) => group(title, names, reveal)),
  );
}

// Those kept by a keyword first, and those withheld last.
function groups(tools) {
  const byReason = Map.groupBy(tools, (tool) => `${tool.is_kept ? "Kept" : "Withheld"}: ${tool.reason}`);
  const rank = ([title]) => (title.startsWith("Kept: matches") ? 0 : title.startsWith("Kept") ? 1 : 2);
  return [...byReason].sort((a, b) => rank(a) - rank(b)).map(([title, found]) => [title, found.map((tool) => tool.name)]);
}

function group(title, names, reveal) {
  const link = (name) => element("div", "", Object.assign(element("button", "lv-tool", name), { type: "button", onclick: () => reveal(name) }));
  if (names.length <= MOST_LISTED) return element("div", "", element("div", "lv-hint", title), ...names.map(link));
  const details = folded([`${title} (${counted(names.length, "tool")})`]);
  details.addEventListener("toggle", () => details.append(...names.map(link)), { once: true });
  return details;
}

function markRows({ tools, matches }, rows) {
  const notes = new Map(tools.map((tool) => [tool.name, tool]));
  const matched = new Map(Object.entries(matches));
  for (const [name, row] of rows) {
    const [note, keywords] = [notes.get(name), matched.get(name) ?? []];
    const reason = note?.is_kept ? `Kept: ${note.reason}` : "";
    if (!reason && !row.reason) continue; // Most rows are withheld before and after a keystroke.
    row.reason ??= row.node.firstElementChild.appendChild(element("small", "lv-reason"));
    row.reason.textContent = reason;
    row.node.dataset.kept = Boolean(reason);
    for (const [keyword, chip] of row.chips.byKeyword) chip.toggleAttribute("data-matched", keywords.includes(keyword));
  }
}
