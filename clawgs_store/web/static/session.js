// A session's page: more of it on scrolling, the whole of a step on opening it, its map, and following it live.
import { $, $$, fetchPage, keepingFocus, keys, move, redraw, subject } from "./base.js";

// A call further back than this many steps is not expected to get its result or its subagent any more.
const OPEN_CALL_REACH = 40;
const steps = $("#steps");
const isNarrow = matchMedia("(max-width: 56rem)").matches;
const idOf = (step) => step.id.slice(1);
const pageWith = (args) => {
  const url = new URL(steps.dataset.url, location.href);
  for (const [name, value] of Object.entries(args)) url.searchParams.set(name, value);
  return url;
};

// Changes to the steps take turns, or two could add the same ones.
let turn = Promise.resolve();
const inTurn = (change) => (turn = turn.catch(() => {}).then(change).then(watchEdges));

const nearEdge = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => extend(entry.target)),
  { rootMargin: "800px" },
);

function extend(link) {
  return inTurn(async () => {
    if (!link.isConnected) return;
    const page = await fetchPage(link.href);
    const anchor = $(".step", steps);
    const top = anchor?.getBoundingClientRect().top;
    link.replaceWith(...$$(`#steps > .step, #${link.id}`, page));
    if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  });
}

async function showWhole(step) {
  const link = $(".rest", step);
  if (!link) return;
  const part = `#${step.id} > details > .body, #${step.id} > .prose`;
  const whole = $(part, await fetchPage($(".matches") ? pageWith({ at: idOf(step) }) : link.href));
  const hadFocus = link === document.activeElement;
  $(part)?.replaceWith(whole);
  if (hadFocus) $("[data-stop]", step).focus({ preventScroll: true });
}

/** What can change in a step after it is first shown. */
const stateOf = (step) => String([step.dataset.result, step.dataset.outcome, step.matches(".abandoned"), $(".subagent", step)]);

/** Put a step in the place of its older self, or else at the end. */
function merge(fresh) {
  const old = document.getElementById(fresh.id);
  if (!old) return steps.append(fresh);
  if (stateOf(old) === stateOf(fresh)) return;
  const hadFocus = old.contains(document.activeElement);
  fresh.classList.toggle("target", old.matches(".target"));
  if ($("details[open]", old)) $("details", fresh).open = true;
  old.replaceWith(fresh);
  if (hadFocus) $("[data-stop]", fresh).focus({ preventScroll: true });
}

/** Show what a reload would: read the steps again from `first`, and on to the end if the reader is there. */
async function follow(first = $$(".step", steps).slice(-OPEN_CALL_REACH)[0]) {
  let page = await fetchPage(pageWith(first ? { from: idOf(first) } : { last: 1 }));
  // A rewind may reach further back.
  const isRewound = first && !first.matches(".abandoned") && $(`#${first.id}.abandoned`, page);
  if (isRewound && first !== $(".step", steps)) return follow($(".step", steps));
  const isAtEnd = innerHeight + scrollY >= document.documentElement.scrollHeight - 120;
  await redraw(page);
  if ($("#later")) return $$("#steps > .step", page).filter((step) => $(`#${step.id}`)).forEach(merge);
  const lastId = +$$(".step", steps).map(idOf).at(-1);
  let later;
  do {
    if (later) page = await fetchPage(later.href);
    $$("#steps > .step", page).forEach(merge);
    later = $("#later", page);
  } while (later && (isAtEnd || later.dataset.from <= lastId));
  if (later) steps.append(later);
  if (isAtEnd) scrollTo(0, document.documentElement.scrollHeight);
  markPlace();
}

// The map of a very long session is large, so the longer it took, the longer until it is loaded again.
let mapTimer;
let mapPause = 0;

async function loadMap() {
  const [map, started] = [$("#map"), performance.now()];
  mapTimer = undefined;
  const fresh = $("#map", await fetchPage(map.dataset.url));
  for (const part of $$("details", fresh)) part.open = document.getElementById(part.id)?.open ?? (part.open && !isNarrow);
  await keepingFocus(() => map.replaceChildren(...fresh.children));
  mapPause = (performance.now() - started) * 30;
  markPlace();
}

/** The step at the height to which `goTo` brings one. */
function stepInView() {
  return $$(".step", steps).find((step) => step.getBoundingClientRect().bottom > $(".top").offsetHeight + 100);
}

function markPlace() {
  $(".top .here").hidden = $(".about h1").getBoundingClientRect().bottom > $(".top").offsetHeight;
  const here = stepInView();
  // An id's high bits name its transcript, and within one the ids rise.
  const isPassed = ({ dataset: { at } }) => at <= +idOf(here) && BigInt(at) >> 28n === BigInt(idOf(here)) >> 28n;
  const mark = here && $$("#outline a").findLast(isPassed);
  if (!mark || mark.ariaCurrent) return;
  $("#outline [aria-current]")?.removeAttribute("aria-current");
  mark.ariaCurrent = "true";
  const [pane, box] = [$(".beside"), mark.getBoundingClientRect()];
  const edges = pane.getBoundingClientRect();
  if (!$(".hits") && (box.top < edges.top || box.bottom > edges.bottom)) pane.scrollTop += box.top - edges.top - 120;
}

function watchEdges() {
  $$(".more").forEach((link) => nearEdge.observe(link));
}

// The server marks the matches. Those of the event that the page is at are visited here, one by one.
const occurrences = () => $$(`mark[data-of="${steps.dataset.at}"]`);
let occurrence = 0;

function showOccurrence(index) {
  const marks = occurrences();
  occurrence = index;
  marks.forEach((mark, each) => mark.classList.toggle("current", each === index));
  marks[index]?.closest("details")?.setAttribute("open", "");
  marks[index]?.scrollIntoView({ block: "center", inline: "nearest" });
  if (marks.length > 1) $("#occurrence").textContent = ` (${index + 1}/${marks.length})`;
}

function goTo(step) {
  $("[data-stop]", step).focus({ preventScroll: true, focusVisible: false });
  step.scrollIntoView();
  if (step.matches(".target")) showOccurrence(location.hash === "#last" ? occurrences().length - 1 : 0);
}

function toPrompt(step) {
  const prompt = move(".step.prompt > [data-stop]", step);
  if (prompt) return prompt.scrollIntoView();
  // It is beyond what has been loaded, and the outline knows where.
  const marks = $$("#outline .prompt a");
  const edge = +idOf($$(".step", steps).at(step > 0 ? -1 : 0));
  (step > 0 ? marks.find((mark) => mark.dataset.at > edge) : marks.findLast((mark) => mark.dataset.at < edge))?.click();
}

keys["]"] = () => toPrompt(1);
keys["["] = () => toPrompt(-1);
subject.refresh = () => {
  mapTimer ??= setTimeout(loadMap, mapPause);
  return inTurn(follow);
};

steps.addEventListener("toggle", ({ target }) => target.open && showWhole(target.closest(".step")), true);
let scrollTimer;
addEventListener("scroll", () => {
  markPlace();
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberPlace, 100);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const loaded = link.dataset.at && document.getElementById(`e${link.dataset.at}`);
  if (loaded) {
    history.replaceState(null, "", link.href);
    goTo(loaded);
  } else if (link.dataset.step && occurrences()[occurrence + +link.dataset.step]) showOccurrence(occurrence + +link.dataset.step);
  else if (link.dataset.step && link.search === location.search) showOccurrence(link.hash ? occurrences().length - 1 : 0);
  else if (link.matches(".more")) extend(link);
  else if (link.matches(".rest")) showWhole(link.closest(".step"));
  else if (link.matches(".switch a") && scrollY > 0 && stepInView()) {
    // The other view opens at the same place.
    const url = new URL(link.href);
    url.searchParams.set("at", idOf(stepInView()));
    location = url;
  } else return;
  event.preventDefault();
});

addEventListener("click", async ({ target }) => {
  if (target.id !== "copy") return;
  await navigator.clipboard.writeText($("#resume").textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

/** Steps that came by scrolling are gone after a reload or Back, so the browser's own offset would be another place. */
function rememberPlace() {
  const step = stepInView();
  if (step) history.replaceState({ id: idOf(step), top: step.getBoundingClientRect().top }, "");
}

async function findPlace() {
  const [asked, place] = [new URLSearchParams(location.search), history.state];
  if (place && performance.getEntriesByType("navigation")[0].type !== "navigate") {
    if (!$(`#e${place.id}`)) steps.replaceChildren(...$("#steps", await fetchPage(pageWith({ from: place.id }))).children);
    return scrollBy(0, $(`#e${place.id}`)?.getBoundingClientRect().top - place.top);
  }
  const start = $(".target") ?? $$(".step", steps).find((step) => asked.has("at") && +idOf(step) >= asked.get("at"));
  if (start && !$(".about .notice")) goTo(start);
  else if (asked.has("last")) scrollTo(0, document.documentElement.scrollHeight);
}

history.scrollRestoration = "manual";
if (isNarrow) $(".hits")?.parentElement.removeAttribute("open");
inTurn(findPlace);
loadMap();
