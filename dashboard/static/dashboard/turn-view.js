// Shows one turn from its events, live or stored.
import { element, folded } from "./dom.js";

const tool = (name) => element("span", "lv-tool", name);
const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export class TurnView {
  constructor(list, kinds) {
    this.kinds = kinds;
    this.turnUrl = list.dataset.turnUrl;
    this.talk = element("div", "lv-stack");
    this.side = element("aside", "lv-stack");
    this.calls = new Map();
    this.node = element("article", "lv-card lv-turn", this.talk, this.side);
    list.append(this.node);
  }

  show(event) {
    this[`on_${event.event}`]?.(event);
  }

  say(className, text) {
    const line = element("p", `lv-said ${className}`, text);
    line.dir = "auto";
    this.talk.append(line);
    return line;
  }

  on_turn_started({ message }) {
    this.say("lv-user", message);
  }

  on_turn_decided({ levers, tools, role, model }) {
    const rows = levers.flatMap((note) => {
      const mode = element("span", "lv-tag", note.mode);
      mode.dataset.mode = note.mode;
      const decision = element("strong", "", `${note.decision}. `);
      return [element("dt", "", note.lever), element("dd", "", mode), element("dd", "", decision, note.reason)];
    });
    const reasons = tools.map((t) => element("div", "", tool(t.name), ` ${t.is_kept ? "kept" : "withheld"}: ${t.reason}`));
    this.side.append(
      element("dl", "lv-levers", ...rows),
      folded(["Each tool's reason"], ...reasons),
      element("p", "", `It goes to the ${role} model, `, tool(model), "."),
    );
  }

  on_memory_loaded({ memories, pinned_only }) {
    const summary = `Memories loaded: ${memories.length}${pinned_only ? " (pinned only)" : ""}`;
    const lines = memories.map((memory) => element("div", "lv-said", `${memory.layer}: ${memory.text}`));
    this.side.append(lines.length ? folded([summary], ...lines) : element("p", "", summary));
  }

  on_refusal({ kind, reason }) {
    this.side.append(element("p", "lv-note", element("strong", "", `${this.kinds[kind]}. `), reason));
  }

  on_force_checked({ pre_tool, honoured }) {
    if (honoured) this.side.append(element("p", "", "The model was forced to call ", tool(pre_tool), ", and did."));
  }

  on_llm_call({ usage, tools_sent, tools_offered, duration_ms, usage_is_estimate }) {
    const { uncached = 0, cache_read = 0, cache_write = 0, output = 0 } = usage;
    const input = (uncached + cache_read + cache_write).toLocaleString("en");
    const tokens = `${usage_is_estimate ? "about " : ""}${input} tokens in (${cache_read.toLocaleString("en")} cached), ${output} out`;
    this.side.append(element("p", "lv-hint", `Call: ${tools_sent} of ${tools_offered} tools, ${tokens}, ${duration_ms} ms`));
  }

  on_text({ step, text }) {
    if (this.step !== step) this.reply = this.say("", "");
    this.step = step;
    this.reply.append(text);
  }

  on_tool_call({ call_id, name, arguments: given }) {
    const status = element("span", "lv-tag", "running");
    const view = folded([tool(name), " ", status], element("pre", "lv-code", shown(given)));
    this.calls.set(call_id, { view, status });
    this.talk.append(view);
  }

  on_tool_result({ call_id, content, is_error, was_run }) {
    const { view, status } = this.calls.get(call_id);
    status.textContent = !was_run ? "not run" : is_error ? "failed" : "done";
    status.classList.toggle("lv-bad", is_error);
    view.append(element("pre", "lv-code", content));
  }

  on_turn_ended({ outcome, text, turn_id, is_cut_short }) {
    this.hasEnded = true;
    this.node.dataset.outcome = outcome;
    if (is_cut_short) this.say("lv-note", "The reply ran into a token limit.");
    if (!["completed", "refused"].includes(outcome)) this.say("lv-note lv-error", text || "The turn was interrupted.");
    if (turn_id && this.side.hasChildNodes()) {
      const link = element("a", "", "This turn's record and cost");
      link.href = `${this.turnUrl}${turn_id}/`;
      this.side.append(element("p", "", link));
    }
  }
}
