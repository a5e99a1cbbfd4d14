// Sends the playground's messages to the API, and shows the events as they stream back.
import { csrfToken } from "./dom.js";
import { TurnView } from "./turn-view.js";

const { traces, kinds } = JSON.parse(document.getElementById("stored").textContent);
const list = document.getElementById("turns");
const form = document.getElementById("composer");
const fields = form.elements;
const button = form.querySelector("button");

for (const trace of traces) {
  const view = new TurnView(list, kinds);
  trace.forEach((event) => view.show(event));
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const frames = (rest + chunk.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) yield JSON.parse(frame.slice(frame.indexOf("data: ") + 6));
  }
}

function continueWith(id) {
  if (!form.dataset.continues) return;
  fields.conversation_id.value = id;
  fields.end_user.readOnly = true;
  history.replaceState(null, "", `?${new URLSearchParams({ conversation: id })}`);
}

// `order.total = 120` gives {order: {total: 120}}. A value that is not JSON is text.
function readState() {
  const state = Object.create(null);
  for (const line of fields.state.value.split("\n").filter((line) => line.trim())) {
    const [, name, text] = line.match(/^\s*([^=\s]+)\s*=\s*(.*?)\s*$/) ?? [];
    if (!name) throw new Error(`Write the state as name = value, not: ${line}`);
    const path = name.split(".");
    const last = path.pop();
    path.reduce((level, part) => (level[part] ??= Object.create(null)), state)[last] = valueOf(text);
  }
  return state;
}

function valueOf(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

async function run(view, message) {
  const { conversation_id, end_user } = fields;
  const turn = { message, conversation_id: conversation_id.value, end_user: end_user.value };
  const response = await fetch(form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
    body: JSON.stringify({ ...turn, state: readState(), stream: true }),
  });
  if (!response.ok) {
    const { detail } = await response.json();
    throw new Error(detail.map?.((problem) => `${problem.loc.at(-1)}: ${problem.msg}`).join("; ") ?? detail);
  }
  for await (const event of eventsOf(response)) {
    if (event.event === "turn_started") continueWith(event.conversation_id);
    view.show(event);
    list.parentElement.scrollIntoView({ block: "end" });
  }
  if (!view.hasEnded) throw new Error("The connection was lost.");
}

form.addEventListener("submit", async (submit) => {
  submit.preventDefault();
  const message = fields.message.value;
  if (button.disabled || !message.trim()) return;
  const view = new TurnView(list, kinds);
  button.disabled = true;
  fields.message.value = "";
  await run(view, message).catch((error) => view.on_turn_ended({ outcome: "failed", text: error.message }));
  // A message that got no answer goes back in the box, to be sent again.
  if (!["completed", "refused"].includes(view.node.dataset.outcome)) fields.message.value ||= message;
  button.disabled = false;
});

fields.message.addEventListener("keydown", (key) => {
  if (key.key !== "Enter" || key.shiftKey || key.isComposing) return;
  key.preventDefault();
  form.requestSubmit();
});
