// Lists of moments: a click plays one, and "Play all" plays them in a row.
"use strict";

/** The moment of an element with the data of the macro `tile`, as the player takes it. */
function momentOf(button) {
  const { label, start, end, clip, original, duration, soundOnly } = button.dataset;
  const [startS, endS] = [Number(start), Number(end)];
  const source = { clip, original, durationS: Number(duration), isSoundOnly: soundOnly !== undefined };
  const poster = button.querySelector("img")?.src;
  return { ...source, button, poster, startS, endS, label: `${label} · ${clock(startS)}–${clock(endS)}` };
}

/** Its event "pick" says that the player was given a moment. */
class Playlists extends EventTarget {
  #player;
  #row; // The list that is being played in a row.

  constructor(player) {
    super();
    this.#player = player;
    document.addEventListener("click", ({ target }) => {
      if (target.closest(".highlight")) this.play(momentOf(target.closest(".highlight")));
      else if (target.matches(".play-all")) this.#toggleRow(target.closest(".playlist"));
    });
    document.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const other = step && event.target.matches(".highlight") && this.#beside(event.target, step);
      if (!other) return;
      event.preventDefault();
      other.focus();
    });
    for (const type of ["end", "fail"]) player.addEventListener(type, () => this.#goOn());
  }

  /** The moment need not be of a list. */
  play(moment, options) {
    if (!this.#row?.contains(moment.button ?? null)) this.#setRow(undefined);
    for (const each of document.querySelectorAll(".highlight")) each.classList.toggle("current", each === moment.button);
    this.#player.play(moment, options);
    if (options?.paused) return;
    const next = moment.button && this.#beside(moment.button, 1);
    if (next) this.#player.preload(momentOf(next));
    this.dispatchEvent(new Event("pick"));
  }

  /** Have the first moment of a list ready in the player, if it has a preview. */
  cue(list) {
    const first = list?.querySelector(".highlight");
    if (first?.dataset.clip) this.play(momentOf(first), { paused: true });
  }

  #beside(button, step) {
    const buttons = [...button.closest("ol").querySelectorAll(".highlight")];
    return buttons[buttons.indexOf(button) + step];
  }

  #setRow(list) {
    this.#row = list;
    for (const each of document.querySelectorAll(".play-all")) each.ariaPressed = Boolean(list?.contains(each));
  }

  #toggleRow(list) {
    this.#setRow(this.#row === list ? undefined : list);
    if (this.#row) this.play(momentOf(list.querySelector(".highlight")));
    else this.#player.video.pause();
  }

  #goOn() {
    const next = this.#row && this.#beside(this.#player.moment.button, 1);
    if (!next) return this.#setRow(undefined);
    this.play(momentOf(next));
    next.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
}
