// Judging. A key goes straight on to the next moment, which is already loaded, while the answer is saved behind it.
"use strict";

const AHEAD = 2; // With no more than this many waiting, more are asked for. They reflect all answers so far.
const BATCH = 3;
const START_MS = 200; // About what a loaded moment needs to start playing.
const STEP_S = 0.5;
const MARGIN_S = 5; // Loaded beyond an end that is moved outwards, so that the next steps need no loading.
const BEFORE_END_S = 1.5; // A moved end is shown from this long before it.
const SHOWN_PAST = 8;
const WHY = {
  likely: "Picked in search of a yes.",
  uncertain: "Picked as a close call.",
  unlike: "Picked as unlike those judged so far.",
};

const player = new Player();
const tab = crypto.randomUUID();
const waiting = []; // Suggestions, of which the first is on screen.
const past = []; // Each has a `moment` and an `answer`, which is "yes", "no" or "skip".
const unsaved = []; // In order. Each has an entry of `past`, and the `answer` to store.
let skipped = []; // Those of which the server has yet to hear.
let seen; // The last moment that the player has shown, as only that can be judged.
let isSaving = false;
let isAsking = false;
let isExhausted = false;

function momentFrom(suggestion) {
  const { video, video_id: videoId, name, text, why, start_s: startS, end_s: endS, duration_s: durationS } = suggestion;
  const moment = { video, name, text, why, startS, endS, durationS, isSoundOnly: !suggestion.has_video };
  return Object.assign(moment, { place: [videoId, startS, endS] }, previewOf(moment, startS, endS));
}

function previewOf({ video }, clipStartS, clipEndS) {
  return { clip: `media/${video}/preview.mp4?start=${clipStartS}&end=${clipEndS}`, clipStartS, clipEndS };
}

/** Only after every answer is saved, so that the suggestions learn from them all. */
async function askForMore() {
  if (isAsking || isExhausted || unsaved.length || waiting.length > AHEAD + 1) return;
  isAsking = true;
  try {
    const sent = [...skipped];
    const more = await post("suggestions", { tab, count: BATCH, held: waiting.map(({ place }) => place), skipped: sent });
    skipped = skipped.filter((place) => !sent.includes(place));
    isExhausted = !more.length;
    const wasEmpty = !waiting.length;
    waiting.push(...more.map(momentFrom));
    if (wasEmpty) show();
    else preloadWaiting();
  } catch (error) {
    return waiting.length || player.say(`${error.message} Load the page again.`, true);
  } finally {
    isAsking = false;
  }
  askForMore();
}

/** One at a time, so that the next to be shown is the first to be ready. Cutting one must not slow a moment's start. */
async function preloadWaiting() {
  await new Promise((resolve) => setTimeout(resolve, START_MS));
  for (const moment of waiting.slice(0, AHEAD + 2)) await fetched(moment.clip).catch(() => {});
}

async function saveAll() {
  if (isSaving) return;
  isSaving = true;
  try {
    for (; unsaved.length; unsaved.shift()) {
      const { entry, answer } = unsaved[0];
      const { yes, no } = await saveJudgement(entry.moment, answer);
      byId("tally").textContent = `${yes} yes, ${no} no`;
      byId("unsaved").hidden = true;
      entry.state = "Saved";
      showPast();
    }
  } catch (error) {
    keepUnsaved(error);
  }
  isSaving = false;
  askForMore();
}

/** An answer that the server refuses is dropped. Any other waits for the next try, and so do those after it. */
function keepUnsaved(error) {
  for (const { entry } of unsaved) entry.state = "Not saved";
  if (error.status === 400 || error.status === 404) unsaved.shift();
  byId("unsaved").hidden = false;
  byId("unsaved").firstChild.textContent = `Not saved. ${error.message}`;
  byId("unsaved").scrollIntoView({ block: "nearest" }); // On a phone it may lie below the screen.
  showPast();
}

function answerWith(answer) {
  const moment = waiting.shift();
  const entry = { moment: { ...moment }, answer, state: answer === "skip" ? "" : "Saving…" };
  past.push(entry);
  if (answer === "skip") skipped.push(moment.place);
  else unsaved.push({ entry, answer });
  show();
  saveAll();
}

function undo() {
  const entry = past.pop();
  waiting.unshift({ ...entry.moment });
  if (entry.answer !== "skip") unsaved.push({ entry, answer: null });
  show();
  saveAll();
}

function moveEdge(edge, steps) {
  const moment = waiting[0];
  const [lowS, highS] = edge === "startS" ? [0, moment.endS - STEP_S] : [moment.startS + STEP_S, moment.durationS];
  moment[edge] = Math.max(Math.min(moment[edge] + steps * STEP_S, highS), lowS, 0);
  if (moment.startS < moment.clipStartS || moment.endS > moment.clipEndS) {
    const wider = [Math.max(moment.startS - MARGIN_S, 0), Math.min(moment.endS + MARGIN_S, moment.durationS)];
    Object.assign(moment, previewOf(moment, ...wider));
  }
  play(edge === "endS" ? Math.max(moment.endS - BEFORE_END_S, moment.startS) : moment.startS);
}

function play(startS = waiting[0].startS) {
  const moment = waiting[0];
  const tenths = (timeS) => `${clock(timeS)}.${Math.floor(10 * (timeS + 0.001)) % 10}`;
  [byId("start").textContent, byId("end").textContent] = [moment.startS, moment.endS].map(tenths);
  player.play({ ...moment, startS, of: moment, label: `${(moment.endS - moment.startS).toFixed(1)} s` });
}

function show() {
  const moment = waiting[0];
  byId("name").textContent = moment?.name ?? "";
  byId("why").textContent = WHY[moment?.why] ?? "";
  Object.assign(byId("said"), { textContent: moment?.text ?? "", hidden: !moment?.text });
  if (moment) play();
  else player.clear(isExhausted ? "There is nothing more to judge. A run brings new videos." : "Choosing moments…");
  preloadWaiting();
  showPast();
  enableButtons();
}

function showPast() {
  const items = past.slice(-SHOWN_PAST).map(({ moment, answer, state }) => {
    const item = byId("past").content.firstChild.cloneNode(true);
    const texts = [answer, moment.name, clock(moment.startS), state];
    texts.forEach((text, index) => (item.children[index].textContent = text));
    item.className = `is-${answer}${state === "Not saved" ? " is-unsaved" : ""}`;
    return item;
  });
  byId("history").replaceChildren(...items.reverse());
}

const ACTIONS = {
  yes: () => answerWith("yes"),
  no: () => answerWith("no"),
  skip: () => answerWith("skip"),
  undo,
  "start-earlier": () => moveEdge("startS", -1),
  "start-later": () => moveEdge("startS", 1),
  "end-earlier": () => moveEdge("endS", -1),
  "end-later": () => moveEdge("endS", 1),
  pause: () => (player.video.paused ? player.video.play().catch(() => {}) : player.video.pause()),
  replay: () => play(),
  keep: () => offerDownload(waiting[0]),
};

/** A disabled button would lose the focus between two moments. */
function enableButtons() {
  const isSeen = waiting.length && seen === waiting[0];
  for (const action of Object.keys(ACTIONS)) {
    const isOn = { undo: past.length, skip: waiting.length, replay: waiting.length }[action] ?? isSeen;
    Object.assign(byId(action), { disabled: false, ariaDisabled: !isOn });
  }
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("download").open) return;
  const isArrow = event.key.startsWith("Arrow");
  const keys = isArrow ? `${event.shiftKey ? "Shift+" : ""}${event.key}` : event.key.toUpperCase();
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === keys);
  if (!button) return;
  event.preventDefault();
  if (isArrow || !event.repeat) button.click(); // A key that is held down judges once.
}

for (const [action, act] of Object.entries(ACTIONS)) {
  byId(action).onclick = () => byId(action).ariaDisabled === "true" || act();
}
addEventListener("keydown", pressKey, true);
for (const type of ["canplay", "seeked", "playing"]) {
  player.video.addEventListener(type, () => {
    if (player.isReady) seen = player.moment.of;
    enableButtons();
  });
}
for (const type of ["play", "pause", "emptied"]) {
  player.video.addEventListener(type, () => (byId("pause").firstChild.data = player.video.paused ? "Play" : "Pause"));
}
player.addEventListener("end", () => waiting.length && !document.hidden && play());
byId("unsaved").querySelector("button").onclick = () => {
  byId("unsaved").hidden = true;
  saveAll();
};
addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
addEventListener("pagehide", () => post("suggestions", { tab, count: 0, skipped }, { keepalive: true }).catch(() => {}));
show();
askForMore();
