// The Pi extension that `clawgs crew` loads where Clawa is not installed. It serves the session's socket, the two tools
// and the main session's commands. Every rule is left to the command line, so that it exists once.

import { crew } from "./cli.js";
import { deliver, lastReply, restoreQueued } from "./mail.js";
import { addMainSession } from "./main.js";
import { isLinked, listen, request } from "./server.js";

const MAIN = "main-claw";
const DELIVERY = "clawas-delivery";
const MAX_SUMMARY_CHARS = 500;
const { PI_CLAWAS_REPORT_MODE, PI_CLAWAS_WORKER_ID: workerId, PI_CLAWAS_WORKER_TITLE: workerTitle } = process.env;

const tellMain = (message, intent) =>
  request(MAIN, { type: "send", messageType: "report", message, intent, sender: { workerId, workerTitle } });

async function serve(pi, ctx) {
  let server, currentToolName;
  let running = false;
  let updatedAt = Date.now();

  function status(ctx) {
    const reply = lastReply(ctx);
    return {
      extension: "clawgs",
      workerId,
      sessionId: ctx.sessionManager.getSessionId(),
      sessionFile: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      isIdle: ctx.isIdle(),
      hasPendingMessages: ctx.hasPendingMessages(),
      lastSummary: reply?.content.slice(0, MAX_SUMMARY_CHARS).toWellFormed() ?? "",
      lastError: reply?.error?.toWellFormed(),
      currentToolName,
      updatedAt,
    };
  }

  const track = (event, change) =>
    pi.on(event, (details, ctx) => {
      change(details);
      updatedAt = Date.now();
      server?.publish(status(ctx));
    });
  track("before_agent_start", () => void (running = true));
  track("agent_settled", () => void (running = false));
  track("tool_execution_start", ({ toolName }) => void (currentToolName = toolName));
  track("tool_execution_end", () => void (currentToolName = undefined));

  server = await listen(ctx.sessionManager.getSessionId(), workerId ?? MAIN, {
    get_status: () => status(ctx),
    get_message: () => ({ message: lastReply(ctx) }),
    send: (body) => deliver(pi, ctx, body, running),
  });
  pi.on("session_shutdown", () => {
    server?.close();
    server = undefined;
  });
}

function addTool(pi, name, description, fields, run) {
  const properties = {};
  for (const field in fields) properties[field] = { type: "string", description: fields[field] };
  pi.registerTool({
    name,
    label: name,
    description,
    parameters: { type: "object", properties, required: Object.keys(fields) },
    execute: async (_id, params) => ({ content: [{ type: "text", text: await run(params) }], details: {} }),
  });
}

function addMessageTool(pi) {
  const fields = { claw: "The specialist's slot, id or title", message: "The task or note" };
  const description = "Send a message to a specialist of the crew. It returns at once, without the answer.";
  addTool(pi, "message_clawa", description, fields, ({ claw, message }) =>
    crew(["steer", "--from", workerId ?? MAIN, "--", claw, "-"], message),
  );
}

function addReporting(pi) {
  let runStart;
  let handedOff = false;

  const description = "Hand a decision or a blocker to the main agent. Once per task, in place of your report.";
  addTool(pi, "message_main_claw", description, { message: "What the main agent must know" }, async ({ message }) => {
    if (!message.trim()) throw new Error("The message is blank.");
    if (handedOff) throw new Error("Not sent: this task has had its handoff.");
    handedOff = true;
    const details = { route: MAIN, workerId, workerTitle };
    pi.sendMessage({ customType: DELIVERY, content: message, display: false, details }, { triggerTurn: false });
    return tellMain(message, "handoff").then(
      () => "Sent.",
      () => "Saved as a report. The main agent is not listening now.",
    );
  });
  // The model would take that record for a new message from the user.
  pi.on("context", ({ messages }) => ({ messages: messages.filter(({ customType }) => customType !== DELIVERY) }));
  pi.on("message_start", ({ message }) => {
    if (message.role === "user") handedOff = false;
  });

  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    runStart ??= new Date().toISOString();
    systemPromptOptions.promptGuidelines.push(`Your report mode is ${PI_CLAWAS_REPORT_MODE ?? "auto"}.`);
  });

  // This only wakes the main agent. If it fails, the reports are still in the store.
  async function forwardReports(since) {
    const reports = JSON.parse(await crew(["reports", "--json", "--since", since, "--", workerId]));
    for (const { kind, text } of reports) if (kind === "report") await tellMain(text, "status");
  }
  pi.on("agent_settled", () => {
    if (runStart && isLinked(MAIN)) forwardReports(runStart).catch(() => {});
    runStart = undefined;
  });
}

export default function (pi) {
  pi.on("session_start", async ({ reason }, ctx) => {
    // Clawa may have been loaded in a way that Pi's settings do not show. Then the session is all its own.
    if (pi.getCommands().some(({ name, source }) => name === "claw" && source === "extension")) return;
    await serve(pi, ctx);
    addMessageTool(pi);
    if (reason === "startup") restoreQueued(ctx);
    if (!workerId) return addMainSession(pi, ctx, reason === "startup");
    addReporting(pi);
    if (!pi.getSessionName() && process.env.CLAWGS_SESSION_NAME) pi.setSessionName(process.env.CLAWGS_SESSION_NAME);
    // After /new or /resume, the registry must name the file that the worker is now in.
    if (reason !== "startup") crew(["adopt", "--", workerId]).catch(() => {});
  });
}
