// The main session's commands, keys and monitor. Their rules and their words are in main_session.py.

import { createInterface } from "node:readline";
import { crew, startCrew } from "./cli.js";

const COMMANDS = {
  claw: "List the workers, or create one: /claw [PURPOSE]",
  steer: "Message the named or selected worker: /steer [WORKER] MESSAGE",
  jump: "Go to the named or selected worker's window: /jump [WORKER]",
  pulse: "List the Pulses, or start one: /pulse [run ID]",
};
const MAX_ROWS = 8; // Pi cuts a widget at ten lines.

export function addMainSession(pi, ctx, autostart) {
  let monitor = { headline: "", rows: [] };
  let selectedId;
  let folded = false;
  let ended = false;

  const selectedIndex = () => Math.max(0, monitor.rows.findIndex(({ id }) => id === selectedId));
  const selected = () => monitor.rows[selectedIndex()];
  // Pi refuses a context whose session has ended.
  const notify = (text, level) => !ended && text.trim() && ctx.ui.notify(text.trim(), level);

  function draw() {
    if (ended) return;
    const first = Math.max(0, selectedIndex() - MAX_ROWS + 1);
    const line = (row) => (row === selected() ? `[${row.slot}] ${row.text}` : ` ${row.slot}  ${row.text}`);
    const rows = folded ? [] : monitor.rows.slice(first, first + MAX_ROWS).map(line);
    const active = selected() ? ` · active ${selected().slot}:${selected().title}` : "";
    ctx.ui.setWidget("clawgs-crew", [ctx.ui.theme.fg("accent", monitor.headline + active), ...rows]);
  }

  for (const [name, description] of Object.entries(COMMANDS)) {
    const handler = (typed) =>
      crew(["slash", "--", name, selected()?.id ?? ""], typed).then(
        (out) => notify(out, "info"),
        (error) => notify(error.message, "warning"),
      );
    pi.registerCommand(name, { description, handler });
  }
  // A run that only prints an answer opens no workers and fires no Pulses.
  if (ctx.mode !== "tui") return;

  const select = (step) => (selectedId = monitor.rows.at((selectedIndex() + step) % monitor.rows.length)?.id);
  const keys = {
    w: ["Fold or unfold the crew's monitor", () => (folded = !folded)],
    q: ["Select the previous worker", () => select(-1)],
    e: ["Select the next worker", () => select(1)],
  };
  for (const [letter, [description, change]] of Object.entries(keys)) {
    const handler = () => {
      change();
      draw();
    };
    pi.registerShortcut(`alt+shift+${letter}`, { description, handler });
    // Without its extended keys, tmux sends Escape and a capital, which Pi does not take for the shortcut.
    ctx.ui.onTerminalInput((data) => {
      if (data !== `\x1b${letter.toUpperCase()}`) return undefined;
      handler();
      return { consume: true };
    });
  }

  const child = startCrew(autostart ? ["attend", "--autostart"] : ["attend"]);
  let errors = "";
  child.stderr.on("data", (text) => (errors = (errors + text).slice(-500)));
  child.on("error", (error) => (errors = error.message));
  child.on("close", () => notify(`The monitor and Pulses have stopped. /reload starts them. ${errors}`, "error"));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (message.notice) return notify(message.notice, message.level);
    monitor = message.monitor;
    draw();
  });
  pi.on("session_shutdown", () => {
    ended = true;
    child.stdin.destroy(); // It finishes a delivery that it has begun, and then exits.
  });
}
