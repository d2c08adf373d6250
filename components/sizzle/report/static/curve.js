// A video's score curve, and the audio summaries whose position it shows.
"use strict";

function movePlayhead(playhead, share) {
  playhead.hidden = false;
  playhead.style.left = `${Math.min(100 * share, 100)}%`;
}

/** Where two highlights' numbers would overlap, the better one's is shown. */
function thinNumbers(curve) {
  const shown = [];
  for (const band of [...curve.querySelectorAll(".band")].reverse()) {
    const { left, right } = band.firstElementChild.getBoundingClientRect();
    const isCrowded = shown.some((other) => left < other.right + 2 && other.left < right + 2);
    if (!band.classList.toggle("crowded", isCrowded)) shown.push({ left, right });
  }
}

/** `onClick` gets the time of a click that is on no highlight. */
function setUpCurve(curve, onClick) {
  new ResizeObserver(() => thinNumbers(curve)).observe(curve);
  const scores = curve.dataset.scores.split(" ").map(Number);
  const readout = document.getElementById("readout");
  const timeAt = (event) => {
    const { left, width } = curve.getBoundingClientRect();
    return curve.dataset.duration * Math.min(Math.max((event.clientX - left) / width, 0), 1);
  };
  curve.addEventListener("pointermove", (event) => {
    const clip = Math.min(Math.floor(timeAt(event) / curve.dataset.clipLength), scores.length - 1);
    readout.textContent = `${scores[clip].toFixed(2)} at ${clock(timeAt(event))}`;
  });
  curve.addEventListener("pointerleave", () => (readout.textContent = ""));
  curve.addEventListener("click", (event) => event.target.closest(".band") || onClick(timeAt(event)));
}

/** `onTime` follows a summary through the pieces that it was cut from. */
function setUpSummary(audio, durationS, onTime) {
  const part = (selector) => audio.closest(".summary").querySelector(selector);
  const pieces = JSON.parse(audio.dataset.pieces);
  audio.addEventListener("timeupdate", () => {
    let leftS = audio.currentTime;
    const piece = pieces.find(([startS, endS]) => (leftS -= endS - startS) <= 0);
    if (!piece) return;
    const timeS = piece[1] + leftS;
    part(".position").textContent = `at ${clock(timeS)}`;
    movePlayhead(part(".playhead"), timeS / durationS);
    onTime(timeS);
  });
  const showMissing = () => {
    audio.hidden = part(".track").hidden = true;
    part(".empty").hidden = false;
  };
  // A server that sends no ranges of a file leaves it with no place to seek to. A copy in memory has them all.
  const makeSeekable = () => {
    const { seekable, src } = audio;
    if (!src.startsWith("http") || (seekable.length && seekable.end(0) > 0)) return;
    download(src).then((copy) => {
      const { currentTime, paused } = audio;
      Object.assign(audio, { src: copy, currentTime });
      if (!paused) audio.play();
    }, showMissing);
  };
  audio.addEventListener("error", showMissing);
  audio.addEventListener("loadedmetadata", makeSeekable);
  if (audio.error) showMissing(); // Either may have happened before this script ran.
  else if (audio.readyState) makeSeekable();
}
