// On every page: the keys, and asking the server what is new.

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 3000;
const STALLED_MS = 5000;
let title = document.title;

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export async function fetchPage(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// A click is lost if its link is replaced between the press and the release, so changes wait.
let released;
addEventListener("pointerdown", (event) => {
  if (event.button || !event.target.closest("a, summary")) return;
  released = new Promise((resolve) => {
    for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

/** Change a part of the page, and keep the keyboard on the link or the fold that it was on. */
export async function keepingFocus(change) {
  await released;
  const focused = document.activeElement;
  const nameOf = (element) => element.href ?? (element.id || element.parentElement?.id);
  const name = nameOf(focused);
  change();
  if (!focused.isConnected) $$(focused.tagName).find((each) => nameOf(each) === name)?.focus({ preventScroll: true });
}

// What each part was last filled with, so that it is left alone until that changes.
const filled = new WeakMap();

async function fill(element, html) {
  if (!element || (filled.get(element) ?? element.innerHTML) === html) return;
  filled.set(element, html);
  await keepingFocus(() => (element.innerHTML = html));
}

/** Take the title and the parts that change from a fresh copy of the page. */
export async function redraw(page) {
  title = page.title;
  for (const part of $$("[data-redraw]", page)) await fill(document.getElementById(part.id), part.innerHTML);
}

/** Focus the next or previous match of a selector, from the focus if that is in view and otherwise from the top. */
export function move(selector, step) {
  const top = $(".top").offsetHeight;
  const inView = (element) => {
    const box = element.getBoundingClientRect();
    return box.bottom > top && box.top < innerHeight;
  };
  const focused = document.activeElement;
  const isPlaced = $("main").contains(focused) && focused !== $("main") && !focused.closest("aside") && inView(focused);
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isBeyond = (element) =>
    isPlaced ? focused.compareDocumentPosition(element) & side : (element.getBoundingClientRect().top - top) * step > 0;
  const next = $$(selector).filter(isBeyond).at(step > 0 ? 0 : -1);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
  return next;
}

function press(element) {
  if (element instanceof HTMLInputElement) {
    element.focus();
    element.select();
  } else element.click();
}

export const keys = {
  "/": () => press($("#q")),
  "?": () => $("#keys").showModal(),
  j: () => move("[data-stop]", 1),
  k: () => move("[data-stop]", -1),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || $("#keys").open) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = $$("[data-key]").find((element) => element.dataset.key === event.key);
  if (!control && !keys[event.key]) return;
  event.preventDefault();
  if (control) press(control);
  else keys[event.key]();
});

/** What to do when the page's subject has changed. A session's page has its own way. */
export const subject = { refresh: async () => redraw(await fetchPage(location.href)) };

async function show({ waiting, warning, pieces }) {
  document.title = [waiting && `(${waiting})`, warning && `${warning} ·`, title].filter(Boolean).join(" ");
  $("#waiting").hidden = !waiting;
  $("#waiting b").textContent = waiting;
  for (const [id, html] of Object.entries(pieces)) await fill(document.getElementById(id), html);
}

const notLive = (reason) => ({
  warning: "Not live",
  pieces: { live: "", state: "", importing: `<span class="trouble">This page is not live. ${reason}</span>` },
});

async function askWhatIsNew() {
  const session = $("[data-session]")?.dataset.session ?? "";
  try {
    const response = await fetch(`/-/now?${new URLSearchParams({ session })}`, { signal: AbortSignal.timeout(STALLED_MS) });
    if (response.status === 401) return notLive("The server has restarted: open the address that it printed.");
    return await response.json();
  } catch (error) {
    if (error.name === "TimeoutError") return notLive("The server is not answering.");
    return notLive("Run <code>clawgs serve</code> and open the address that it prints.");
  }
}

async function keepPolling() {
  const now = await askWhatIsNew();
  const stamped = $("[data-stamp]");
  if (now.stamp && stamped && stamped.dataset.stamp !== now.stamp && !document.hidden) {
    // One that fails is tried again, since the stamp still differs. One that hangs must not end the polling.
    const refreshed = subject.refresh().then(() => (stamped.dataset.stamp = now.stamp), () => {});
    await Promise.race([refreshed, new Promise((resolve) => setTimeout(resolve, STALLED_MS))]);
  }
  await show(now);
  setTimeout(keepPolling, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

keepPolling();
// What is slow to work out comes after the rest of its page. If that fails, the link to it stays.
for (const link of $$("a[data-fetch]")) fetchPage(link.href).then(redraw, () => {});
