// A highlight plays from its preview. Any other moment plays from the original, where this browser can reach it.
"use strict";

const player = document.getElementById("player");
const curve = document.getElementById("curve");
const durationS = Number(curve?.dataset.duration);
const highlights = [...document.querySelectorAll(".highlight")].map((button) => ({
  button,
  rank: button.dataset.rank,
  clip: button.dataset.clip,
  startS: Number(button.dataset.start),
  endS: Number(button.dataset.end),
}));
// A page that came from a server may not open local files.
let original = location.protocol === "file:" ? player?.dataset.original : undefined;
let offsetS = 0; // The video's time at the start of the file in the player.
let wantedS; // Where in that file to start, once it is open.
let stopS = Infinity;

function say(text) {
  document.getElementById("now").textContent = text;
}

function markTime(timeS) {
  const playhead = document.getElementById("playhead");
  playhead.hidden = false;
  playhead.style.left = `${Math.min((100 * timeS) / durationS, 100)}%`;
}

function select(highlight) {
  for (const each of document.querySelectorAll("[data-rank]")) {
    each.classList.toggle("current", each.dataset.rank === highlight?.rank);
  }
  const list = highlight?.button.closest("ol");
  if (list) {
    const { offsetTop, offsetHeight } = highlight.button;
    list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
  }
  say(highlight ? `Highlight ${highlight.rank} · ${clock(highlight.startS)}–${clock(highlight.endS)}` : "The original");
}

function play(timeS, highlight = highlights.find((each) => each.startS <= timeS + 1e-6 && timeS < each.endS)) {
  const file = highlight?.clip ?? original;
  player.parentElement.scrollIntoView({ block: "nearest", behavior: "smooth" });
  if (!file) {
    player.pause();
    say(highlight ? "This highlight has no preview, and the original cannot be played here." : "Only highlights can be played here.");
    return;
  }
  offsetS = highlight?.clip ? highlight.startS : 0;
  stopS = highlight && !highlight.clip ? highlight.endS : Infinity;
  wantedS = Math.max(timeS - offsetS, 0);
  select(highlight);
  if (player.getAttribute("src") === file && player.readyState) return start();
  player.src = file;
  player.load();
}

/** Only once the file is open, so that nothing before the wanted time is seen or heard. */
function start() {
  if (wantedS === undefined) return;
  [player.currentTime, wantedS] = [wantedS, undefined];
  player.play().catch(() => {}); // Another click came first, or the browser wants one.
}

function playRank(rank) {
  const highlight = highlights.find((each) => each.rank === rank);
  if (highlight) play(highlight.startS, highlight);
}

function giveUp(why) {
  if (player.getAttribute("src") === original) original = undefined;
  player.removeAttribute("src");
  player.load();
  select(undefined);
  say(why);
}

function setUpPlayer() {
  player.addEventListener("timeupdate", () => {
    if (player.played.length) markTime(offsetS + player.currentTime);
    if (player.currentTime >= stopS) {
      stopS = Infinity;
      player.pause();
    }
  });
  const unplayable = "The original has moved, or this browser cannot play it.";
  player.addEventListener("error", () => {
    giveUp(player.getAttribute("src") === original ? unplayable : "This preview is missing or cannot be played.");
  });
  player.addEventListener("loadedmetadata", () => {
    if (player.getAttribute("src") !== original) return start();
    if (!player.videoWidth && !player.closest(".sound-only")) giveUp(unplayable);
    else if (Number.isFinite(player.duration) && Math.abs(player.duration - durationS) > 1) {
      giveUp("The original's length is not the one that was scored, so its times would be wrong.");
    } else start();
  });
}

/** Where two highlights' numbers would overlap, the better one's is shown. */
function thinNumbers() {
  const shown = [];
  for (const band of [...curve.querySelectorAll(".band")].reverse()) {
    const { left, right } = band.firstElementChild.getBoundingClientRect();
    const isCrowded = shown.some((other) => left < other.right + 2 && other.left < right + 2);
    if (!band.classList.toggle("crowded", isCrowded)) shown.push({ left, right });
  }
}

function setUpCurve() {
  new ResizeObserver(thinNumbers).observe(curve);
  const scores = curve.dataset.scores.split(" ").map(Number);
  const readout = document.getElementById("readout");
  const timeAt = (event) => {
    const { left, width } = curve.getBoundingClientRect();
    return durationS * Math.min(Math.max((event.clientX - left) / width, 0), 1);
  };
  curve.addEventListener("pointermove", (event) => {
    const clip = Math.min(Math.floor(timeAt(event) / curve.dataset.clipLength), scores.length - 1);
    readout.textContent = `${scores[clip].toFixed(2)} at ${clock(timeAt(event))}`;
  });
  curve.addEventListener("pointerleave", () => (readout.textContent = ""));
  curve.addEventListener("click", (event) => event.target.closest("[data-rank]") || play(timeAt(event)));
}

/** The playhead follows a summary through the pieces that it was cut from. */
function setUpSummary(audio) {
  const pieces = JSON.parse(audio.dataset.pieces);
  audio.addEventListener("timeupdate", () => {
    let leftS = audio.currentTime;
    for (const [startS, endS] of pieces) {
      if (leftS <= endS - startS) return markTime(startS + leftS);
      leftS -= endS - startS;
    }
  });
}

if (player) {
  setUpPlayer();
  setUpCurve();
  document.querySelectorAll("audio").forEach(setUpSummary);
  document.addEventListener("click", (event) => {
    const { rank, time } = event.target.closest("[data-rank], [data-time]")?.dataset ?? {};
    if (rank) playRank(rank);
    else if (time) play(Number(time));
  });
  const pauseOthers = ({ target }) => document.querySelectorAll("video, audio").forEach((each) => each === target || each.pause());
  document.addEventListener("play", pauseOthers, true);
  playRank(new URLSearchParams(location.hash.slice(1)).get("play"));
  if (!player.src && highlights[0]?.clip) {
    player.src = highlights[0].clip;
    offsetS = highlights[0].startS;
    select(highlights[0]);
  } else if (!player.src) {
    player.controls = false;
    player.addEventListener("loadstart", () => (player.controls = true));
    if (original) say("Click the curve to play the original from there.");
  }
}
