// The keyword editor: its rows, their warnings and results, and "Try a message".
import { Chips, split } from "./chips.js";
import { counted, csrfToken, element } from "./dom.js";
import { showOutcome } from "./trial.js";

const byId = (id) => document.getElementById(id);
const [form, map, find, show, message] = ["editor", "map", "find", "show", "message"].map(byId);
const rows = new Map(
  [...map.querySelectorAll("[data-tool]")].map((node) => [
    node.dataset.tool,
    { node, chips: new Chips(node.querySelector("[name=keywords]")), pin: node.querySelector("[name=pinned]") },
  ]),
);
let missedTurns = new Map();
let turn = ""; // The stored turn whose message is being tried, if one is.

const KINDS = {
  unmapped: ({ chips, pin, node }) => !chips.byKeyword.size && !pin.checked && !("unknown" in node.dataset),
  missed: ({ node }) => "missed" in node.dataset,
  unknown: ({ node }) => "unknown" in node.dataset,
  broad: ({ node }) => node.querySelector("[data-broad]"),
  pinned: ({ pin }) => pin.checked,
};

function currentMap() {
  const entries = [...rows].map(([tool, { chips }]) => [tool, chips.keywords]);
  const [name, words] = [...(byId("another")?.children ?? [])].map((input) => input.value.trim());
  if (name) entries.push([name, [...(rows.get(name)?.chips.keywords ?? []), ...split(words)]]);
  const pins = [...rows].filter(([, { pin }]) => pin.checked).map(([tool]) => tool);
  return { tool_trigger_keywords: Object.fromEntries(entries), always_include_tools: pins };
}

// One request at a time. Whatever is typed meanwhile is asked about once it has been answered.
function asker(url, question, take) {
  let [isBusy, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    for (isBusy = true; isDue; ) {
      isDue = false;
      const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken() };
      const body = JSON.stringify({ map: currentMap(), ...question() });
      const failure = { problem: "The server is away, or you are signed out. Your edits are still on this page." };
      take(await fetch(url, { method: "POST", headers, body }).then((reply) => reply.json()).catch(() => failure));
    }
    isBusy = false;
  };
}

const askTrial = asker(
  byId("trial").dataset.url,
  () => ({ message: message.value, turn }),
  (answer) => showOutcome(message.value.trim() ? answer : null, rows, { isInContext: Boolean(turn), reveal }),
);
const askResults = asker(map.dataset.url, () => ({}), showResults);

function showResults({ turns, keywords, missed, problem }) {
  if (problem) return showWarnings(problem);
  missedTurns = new Map(Object.entries(missed));
  for (const [tool, results] of Object.entries(keywords)) {
    for (const [keyword, { hits, misses, is_broad }] of Object.entries(results)) {
      const chip = rows.get(tool)?.chips.byKeyword.get(keyword);
      if (!chip) continue;
      const isCounted = turns && hits !== undefined;
      chip.toggleAttribute("data-broad", is_broad);
      chip.querySelector("small").textContent = isCounted ? `${hits}/${misses}` : "";
      chip.title = (isCounted ? `Hits: ${hits}. Misses: ${misses}. ` : "") + (is_broad ? "It matches nearly everything." : "");
    }
  }
  byId("legend").textContent = turns
    ? `Hits/misses over ${counted(turns, "turn")}: the keyword matched, and its tool was called/was not.`
    : "Once there are turns, each chip shows its hits and misses.";
  showWarnings();
}

function showWarnings(problem) {
  const having = (kind) => [...rows.values()].filter(KINDS[kind]);
  const tokens = having("unmapped").reduce((sum, { node }) => sum + Number(node.dataset.tokens), 0);
  const sentences = {
    missed: (tools) => `${tools} missed`,
    unmapped: (tools) => `${tools} with no keywords, always sent (${counted(tokens, "token")})`,
    unknown: (tools) => `${tools} not in the catalogue`,
    broad: (tools) => `${tools} with a keyword that matches nearly everything`,
  };
  if ("learned" in byId("map").dataset) delete sentences.unmapped;
  const buttons = Object.entries(sentences).flatMap(([kind, say]) => {
    const button = Object.assign(element("button", "lv-tag", say(counted(having(kind).length, "tool"))), { type: "button" });
    button.dataset.tone = kind === "unmapped" ? "warn" : "bad";
    button.onclick = () => filter(show.value === kind ? "" : kind);
    return having(kind).length ? [button] : [];
  });
  byId("warnings").replaceChildren(...(problem ? [element("span", "lv-bad", problem)] : buttons));
}

function filter(kind = show.value) {
  show.value = kind;
  const wanted = find.value.trim().toLowerCase();
  for (const [tool, row] of rows) {
    const isFound = [tool, ...row.chips.keywords].some((text) => text.toLowerCase().includes(wanted));
    row.node.hidden = !isFound || (kind && !KINDS[kind](row));
  }
  byId("none-shown").hidden = !rows.size || shownRows().length > 0;
}

const shownRows = () => [...rows.values()].filter(({ node }) => !node.hidden);

function reveal(tool) {
  find.value = "";
  if (rows.get(tool)?.node.hidden) filter("");
  rows.get(tool)?.chips.input.focus();
}

function tryTurn([id, text]) {
  [turn, message.value] = [id, text];
  askTrial();
}

form.addEventListener("input", ({ target }) => {
  if (target === find || target === show) return filter();
  if (target === message) turn = "";
  else if (target.name && map.contains(target)) askResults();
  else return;
  if (target === message || message.value) askTrial();
});

map.addEventListener("click", ({ target }) => {
  if (!target.matches(".lv-missed")) return;
  const turns = missedTurns.get(target.closest("[data-tool]").dataset.tool) ?? [];
  const next = turns[(turns.findIndex(([id]) => id === turn) + 1) % turns.length];
  if (next) tryTurn(next);
  byId("trial").scrollIntoView({ block: "nearest" });
});

map.addEventListener("keydown", (key) => {
  const step = key.target === find && key.key === "Enter" ? 1 : { ArrowUp: -1, ArrowDown: 1 }[key.key];
  const node = key.target.closest("[data-tool]");
  if (!step || key.isComposing || !(node || key.target === find)) return;
  key.preventDefault();
  const shown = shownRows();
  const next = shown.findIndex((row) => row.node === node) + step;
  (next < 0 ? find : shown[next]?.chips.input)?.focus();
});

await askResults();
const linked = new URLSearchParams(location.search).get("turn");
const found = [...missedTurns.values()].flat().find(([id]) => id === linked);
if (found && !message.value) tryTurn(found);
else if (message.value) askTrial();
