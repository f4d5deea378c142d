// Handing a `send` request to Pi, and leaving the same traces in the session file that Clawa leaves.

// The first value of each field is its default.
const CHOICES = {
  mode: ["steer", "followUp"],
  messageType: ["session", "report"],
  kind: ["mail", "report", "coordination", "instruction"],
  intent: ["reply_requested", "for_context", "handoff", "status"],
  visibility: ["worker", "main-claw", "private"],
};
const REPORT_DEFAULTS = { kind: "report", intent: "status", visibility: "private" };

function choices(request) {
  const defaults = request.messageType === "report" ? REPORT_DEFAULTS : {};
  const chosen = {};
  for (const [field, allowed] of Object.entries(CHOICES)) {
    chosen[field] = request[field] ?? defaults[field] ?? allowed[0];
    if (!allowed.includes(chosen[field])) throw new Error(`${field} must be one of ${allowed.join(", ")}`);
  }
  return chosen;
}

// Pi gives an extension no word of a prompt that it turns down, so the known reasons are checked first.
async function checkReady(ctx, running) {
  if (running) return;
  if (!ctx.isIdle()) throw new Error("Pi is compacting its history. Try again when that is done.");
  const ready = ctx.model && (ctx.modelRegistry.hasConfiguredAuth(ctx.model) || (await loggedIn(ctx)));
  if (!ready) throw new Error("Pi has no model that it is logged in to. Use /login or /model in its window.");
}

const loggedIn = (ctx) => ctx.modelRegistry.getProviderAuth(ctx.model.provider).catch(() => undefined);

export async function deliver(pi, ctx, request, running) {
  const rawContent = request.message;
  if (typeof rawContent !== "string" || !rawContent.trim()) throw new Error("message must not be blank");
  const { mode, messageType, ...tone } = choices(request);
  const { workerId, workerTitle } = request.sender ?? {};
  const details = { workerId, workerTitle, ...tone };
  const content = `[${workerTitle || workerId || "another Clawa"}]\n${rawContent}`;
  const note = (customType) => ({ customType, content, display: true, details: { ...details, rawContent } });

  if (messageType === "report") {
    await checkReady(ctx, running);
    pi.sendMessage(note("clawas-report"), { triggerTurn: true, deliverAs: "steer" });
  } else if (tone.intent === "for_context") {
    pi.sendMessage(note("clawas-session"), { triggerTurn: false });
  } else {
    await checkReady(ctx, running);
    pi.appendEntry("clawas-mail", { rawContent, userMessageContent: content, details, messageType, mode });
    pi.sendUserMessage(content, { deliverAs: mode });
  }
  return { delivered: true, type: messageType };
}

const textOf = (message) => message.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

export function lastReply(ctx) {
  const isReply = ({ message }) => message?.role === "assistant" && (textOf(message) || message.errorMessage);
  const message = ctx.sessionManager.getBranch().findLast(isReply)?.message;
  if (!message) return null;
  return { role: "assistant", content: textOf(message), timestamp: message.timestamp, error: message.errorMessage };
}

// Pi's queue ends with its process. What was still in it goes to the editor, as on Esc, since it may be stale by now.
export function restoreQueued(ctx) {
  const queued = [];
  for (const { customType, data, message } of ctx.sessionManager.getBranch()) {
    if (customType === "clawas-mail") queued.push(data.userMessageContent);
    if (message?.role !== "user") continue;
    const place = queued.indexOf(typeof message.content === "string" ? message.content : textOf(message));
    // A prompt that is no mail means that a person has been there since.
    if (place < 0) queued.length = 0;
    else queued.splice(place, 1);
  }
  if (queued.length) ctx.ui.setEditorText(queued.join("\n\n"));
}
