// The player of the report and of the review app.
"use strict";

const KEPT_FILES = 12;
const fetchedFiles = new Map(); // Promises of `blob:` addresses, by the file's address, the last used last.

/** The address of a copy of the file in memory. It starts at once, and seeks without the server's help. */
function fetched(file) {
  const copy = fetchedFiles.get(file) ?? download(file);
  fetchedFiles.delete(file);
  fetchedFiles.set(file, copy);
  copy.catch(() => fetchedFiles.delete(file));
  for (const [old, oldCopy] of [...fetchedFiles].slice(0, -KEPT_FILES)) {
    fetchedFiles.delete(old);
    oldCopy.then(URL.revokeObjectURL, () => {});
  }
  return copy;
}

async function download(file) {
  return URL.createObjectURL(await (await request(file)).blob());
}

/** Like `fetch`, but any failure rejects, with a message for the viewer and the response's `status`. */
async function request(address, options) {
  const response = await fetch(address, options).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (response.ok) return response;
  const { status, statusText } = response;
  const { error = `The server answers ${status}: ${statusText}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status });
}

/**
 * A moment has a `startS` on its video's clock and a `label`, and may have an `endS` and a `poster`. It plays from
 * `clip`, a preview that begins at `clipStartS`, or else from `original`, which must be `durationS` long.
 * Events: "time" as it plays, "end" when the moment is over, and "fail".
 */
class Player extends EventTarget {
  video = document.getElementById("player");
  moment;
  #now = document.getElementById("now");
  #refused = new Set(); // Originals that would not play.
  #offsetS = 0; // The video's time at the start of the open file.
  #stopS = Infinity;
  #onOpen;
  #stage = this.video.parentElement;

  constructor() {
    super();
    const { video } = this;
    const watch = () => {
      this.#stopIfOver();
      if (!video.paused) requestAnimationFrame(watch); // "timeupdate" comes only four times a second.
    };
    video.addEventListener("play", watch);
    video.addEventListener("timeupdate", () => {
      if (!this.isReady || !video.played.length) return;
      this.dispatchEvent(new Event("time"));
      this.#stopIfOver();
    });
    video.addEventListener("ended", () => this.dispatchEvent(new Event("end")));
    video.addEventListener("loadedmetadata", () => this.#opened());
    video.addEventListener("error", () => this.#fail());
    const pauseOthers = ({ target }) => document.querySelectorAll("video, audio").forEach((each) => each === target || each.pause());
    document.addEventListener("play", pauseOthers, true);
  }

  get timeS() {
    return this.#offsetS + this.video.currentTime;
  }

  /** Whether the open file is the moment's. */
  get isReady() {
    return Boolean(this.moment) && !this.#stage.classList.contains("loading") && !this.#onOpen;
  }

  /** A page that came from a server may not open local files. */
  canOpen(original) {
    return Boolean(original) && location.protocol === "file:" && !this.#refused.has(original);
  }

  say(text, isTrouble = false) {
    this.#now.textContent = text;
    this.#now.classList.toggle("trouble", isTrouble);
  }

  /** Have a moment ready that may be played soon. */
  preload(moment) {
    if (moment?.clip && location.protocol !== "file:") fetched(moment.clip);
  }

  /** With `paused`, it is only made ready. */
  async play(moment, { paused = false } = {}) {
    const { video } = this;
    [this.moment, this.#stopS, this.#onOpen] = [moment, Infinity, undefined];
    video.pause();
    this.#stage.classList.toggle("sound-only", Boolean(moment.isSoundOnly));
    if (moment.poster) video.poster = moment.poster;
    else video.removeAttribute("poster");
    let file = moment.clip ?? (this.canOpen(moment.original) && moment.original);
    if (!file) return this.#fail("This moment has no preview, and the original cannot be played here.");
    if (location.protocol !== "file:") {
      this.say("Loading…");
      this.#stage.classList.add("loading");
      file = await fetched(file).catch((error) => error);
      if (this.moment !== moment) return; // Another came in the meantime.
      this.#stage.classList.remove("loading");
      if (file instanceof Error) return this.#fail(file.message);
    }
    this.say(moment.label);
    this.#offsetS = moment.clip ? (moment.clipStartS ?? moment.startS) : 0;
    this.#onOpen = () => {
      const fromS = Math.max(moment.startS - this.#offsetS, 0);
      if (fromS !== video.currentTime) video.currentTime = fromS; // Any seek takes the poster away.
      this.#stopS = moment.endS < this.#offsetS + video.duration - 0.1 ? moment.endS : Infinity;
      if (!paused) video.play().catch(() => {}); // Another click came first, or the browser wants one.
    };
    video.controls = true;
    if (video.getAttribute("src") === file && video.readyState) return this.#opened();
    video.src = file;
    video.load();
  }

  /** Show these words and no video. */
  clear(text) {
    [this.moment, this.#onOpen] = [undefined, undefined];
    this.#close(text);
  }

  #close(text) {
    this.video.removeAttribute("src");
    this.video.load();
    this.video.controls = false;
    this.say(text, true);
  }

  /** It seeks only now, so that nothing before the wanted time is seen or heard. */
  #opened() {
    const { video, moment } = this;
    const start = this.#onOpen;
    this.#onOpen = undefined;
    if (!start) return;
    if (moment.clip) return start();
    if (!video.videoWidth && !moment.isSoundOnly) return this.#fail();
    if (Number.isFinite(video.duration) && Math.abs(video.duration - moment.durationS) > 1) {
      return this.#fail("The original's length is not the one that was scored, so its times would be wrong.");
    }
    start();
  }

  #stopIfOver() {
    if (this.timeS < this.#stopS) return;
    const hasJumped = this.video.seeking; // The viewer went further on purpose.
    this.#stopS = Infinity;
    if (hasJumped) return;
    this.video.pause();
    this.dispatchEvent(new Event("end"));
  }

  #fail(why) {
    const { moment } = this;
    if (!moment.clip) this.#refused.add(moment.original);
    this.#onOpen = undefined;
    const usual = moment.clip ? "This preview is missing or cannot be played." : "The original has moved, or this browser cannot play it.";
    this.#close(why ?? usual);
    this.dispatchEvent(new Event("fail"));
  }
}
