// A video's page. What is playing is in the address, by time: `#t=65.5` plays from there, and `#t=65.5,71` a moment.
"use strict";

const SAME_S = 0.1; // Times in addresses are rounded, and a word may overhang its highlight by this much.

function setUpPage(watch) {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const player = new Player();
  const playlists = new Playlists(player);
  const { original, duration, soundOnly } = watch.dataset;
  const source = { original, durationS: Number(duration), isSoundOnly: soundOnly !== undefined };
  const highlights = all("#highlights .highlight");
  const tiles = all(".highlight").map(momentOf);
  const phrases = all(".transcript li").map((line) => ({ ...momentOf(line), button: undefined, line }));
  const previews = [...tiles, ...phrases].filter((each) => each.clip);

  const phraseAt = (timeS) => phrases.findLast((each) => each.startS - 0.01 <= timeS && timeS <= each.endS + 0.01);
  const previewOf = (startS, endS) => previews.find((each) => each.startS - SAME_S <= startS && endS <= each.endS + SAME_S);

  /** From a preview that holds it all, or the original, or as a last resort a preview that holds some of it. */
  function momentAt(startS, endS) {
    const same = tiles.find((each) => Math.abs(each.startS - startS) < SAME_S && Math.abs(each.endS - endS) < SAME_S);
    if (same) return same;
    const neededS = endS ?? phraseAt(startS)?.endS ?? startS;
    const some = () => previews.find((each) => each.startS < neededS && startS < each.endS);
    const preview = previewOf(startS, neededS) ?? (player.canOpen(original) ? undefined : some());
    const { clip, button, label = "The original" } = preview ?? {};
    return { ...source, clip, button, label, clipStartS: preview?.startS, startS, endS };
  }

  function markTime(timeS) {
    movePlayhead(document.getElementById("playhead"), timeS / source.durationS);
    const line = phraseAt(timeS)?.line;
    if (!line || line.classList.contains("current")) return;
    document.querySelector(".transcript .current")?.classList.remove("current");
    line.classList.add("current");
    const list = line.parentElement;
    if (!list.matches(":hover, :focus-within")) list.scrollTop = line.offsetTop - list.clientHeight / 3;
  }

  function markPlayable() {
    for (const { line, startS, endS } of phrases) {
      line.firstChild.disabled = !player.canOpen(original) && !previewOf(startS, endS);
    }
    if (phrases.length) document.getElementById("unplayable").hidden = !document.querySelector(".transcript :disabled");
  }

  function showPick() {
    const { button, startS, endS } = player.moment;
    const times = [startS, endS].filter(Number.isFinite).map((timeS) => Number(timeS.toFixed(2)));
    history.replaceState(null, "", `#t=${times}`);
    for (const band of all(".band")) band.classList.toggle("current", highlights[band.dataset.rank - 1] === button);
    markTime(startS);
  }

  function playAndShow(moment) {
    playlists.play(moment);
    const list = moment.button?.closest(".moments");
    if (list) list.scrollTop += moment.button.getBoundingClientRect().top - list.getBoundingClientRect().top - 44;
    player.video.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  /** Returns whether the address names a moment. */
  function readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const ranked = highlights[given.get("play") - 1];
    const [startS, endS] = (given.get("t") ?? "").split(",").map(parseFloat);
    if (!ranked && !(startS >= 0 && startS < source.durationS)) return false;
    playAndShow(ranked ? momentOf(ranked) : momentAt(startS, endS > startS ? endS : undefined));
    if (!ranked && endS === undefined) phraseAt(startS)?.line.scrollIntoView({ block: "nearest" });
    return true;
  }

  playlists.addEventListener("pick", showPick);
  player.addEventListener("time", () => markTime(player.timeS));
  player.addEventListener("fail", () => {
    markPlayable();
    const { clip, startS, endS } = player.moment;
    const instead = momentAt(startS, endS);
    if (!clip && instead.clip) playlists.play(instead);
  });
  setUpCurve(document.getElementById("curve"), (timeS) => playAndShow(momentAt(timeS)));
  for (const audio of all("audio")) setUpSummary(audio, source.durationS, markTime);
  for (const band of all(".band")) band.onclick = () => playAndShow(momentOf(highlights[band.dataset.rank - 1]));
  for (const { line, startS } of phrases) {
    line.onclick = ({ target }) => {
      const isSelecting = target !== line.firstChild && !getSelection().isCollapsed;
      if (!line.firstChild.disabled && !isSelecting) playAndShow(momentAt(startS));
    };
  }
  markPlayable();
  addEventListener("hashchange", readAddress);
  if (readAddress()) return;
  playlists.cue(document.querySelector(".moments"));
  if (!player.moment && player.canOpen(original)) player.say("Click the curve to play the original from there.");
}

document.querySelectorAll(".watch").forEach(setUpPage);
