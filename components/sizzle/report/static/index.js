// The index holds every video as data and shows one page of cards. The choices live in the address, so Back works.
"use strict";

const PAGE_SIZE = 48;
const SHOWN_PHRASES = 3;
const LONGEST_NAME = 90;
const videos = JSON.parse(document.getElementById("videos").textContent); // By name.
const form = document.getElementById("choices");
const SHOWS = {
  all: () => true,
  highlights: (video) => video.highlights > 0,
  none: (video) => video.highlights === 0,
  problems: (video) => "error" in video,
};
const ORDERS = {
  best: (video) => (video.copy_of ? -1.5 : (video.score ?? (video.spark ? -1 : -2))),
  newest: (video) => video.modified,
  longest: (video) => video.seconds ?? 0,
  name: () => 0,
};
const speech = new Map(); // By video id.
const unaskedScripts = form ? JSON.parse(form.dataset.speech) : [];
let loadingScripts = 0;
let isSpeechLost = false;
let page = 0;

/** Each script of speech/ calls this as it loads. */
function addSpeech(phrasesByVideo) {
  for (const [id, phrases] of Object.entries(phrasesByVideo)) speech.set(id, new Speech(phrases));
}

/** It can be far larger than the index, so it waits for the first search. */
function loadSpeech() {
  for (const src of unaskedScripts.splice(0)) {
    loadingScripts += 1;
    const script = Object.assign(document.createElement("script"), { src });
    script.onload = script.onerror = (event) => {
      isSpeechLost ||= event.type === "error";
      if (--loadingScripts === 0) show();
    };
    document.head.append(script);
  }
}

function chosen(query) {
  const matches = (video) => {
    video.text ??= folded([video.name, video.reasons, video.topics, video.error].join(" "));
    return query.words.every((word) => video.text.includes(word) || speech.get(video.id)?.text.includes(word));
  };
  const value = ORDERS[form.order.value];
  return videos.filter(SHOWS[form.show.value]).filter(matches).sort((one, other) => value(other) - value(one));
}

function detail(video) {
  if (video.copy_of) return `Copy of ${shortened(video.copy_of)}`;
  if (video.highlights) return `${video.highlights} highlight${video.highlights > 1 ? "s" : ""}`;
  return video.spark ? "No highlights" : video.status === "ok" ? "Not scored yet" : "";
}

/** A long name loses its middle, since names of one folder differ at their ends. */
function shortened(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_NAME) return name;
  return `${letters.slice(0, LONGEST_NAME / 3).join("")}…${letters.slice((-2 * LONGEST_NAME) / 3).join("")}`;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Links to the phrases in which the words are said. */
function quotes(video, phrases, query) {
  const items = phrases.slice(0, SHOWN_PHRASES).map(({ startS, text }) => {
    const parts = query.parts(text).map(([part, isFound]) => (isFound ? element("mark", {}, part) : part));
    const link = { href: `videos/${video.id}.html#t=${startS}` };
    return element("li", {}, element("a", link, element("b", {}, clock(startS)), element("bdi", {}, ...parts)));
  });
  const more = phrases.length - items.length;
  return more ? [...items, element("li", { className: "detail" }, `and ${more} more`)] : items;
}

function card(video, query) {
  const phrases = speech.get(video.id)?.phrasesWith(query) ?? [];
  const item = document.getElementById("card").content.cloneNode(true);
  const part = (selector) => item.querySelector(selector);
  const say = (selector, text) => (text ? (part(selector).textContent = text) : part(selector).remove());
  part(".name").href = `videos/${video.id}.html`;
  part(".name").title = video.name;
  part(".thumbnail").href = `videos/${video.id}.html${phrases.length ? `#t=${phrases[0].startS}` : (video.best ?? "")}`;
  part(".thumbnail").classList.toggle("playable", video.highlights > 0);
  part(".thumbnail").classList.toggle("sound-only", "sound_only" in video);
  part(".thumbnail").classList.toggle("unread", !video.seconds);
  if (video.picture) part("img").src = video.picture;
  else part("img").remove();
  const steps = [...video.spark].map((letter) => `V${"z".charCodeAt(0) - letter.charCodeAt(0)}h1`);
  part(".spark").setAttribute("viewBox", `0 0 ${steps.length || 1} 25`);
  part(".spark path").setAttribute("d", `M0 25${steps.join("")}V25z`);
  say(".name", shortened(video.name));
  say(".length", video.seconds && clock(video.seconds));
  say(".score", video.score?.toFixed(2));
  const day = new Date(1000 * video.modified).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  say(".detail", [detail(video), day.replaceAll(" ", "\u00a0")].filter(Boolean).join(" · "));
  for (const topic of video.topics ?? []) part(".reasons").append(element("span", { className: "topic" }, topic), " ");
  for (const reason of video.reasons ?? []) part(".reasons").append(element("span", {}, reason), " ");
  say(".said", !phrases.length && video.said);
  part(".found").append(...quotes(video, phrases, query));
  say(".problem", video.error && (video.status === "ok" ? video.error : `${video.status}: ${video.error}`));
  return item;
}

function show() {
  const query = new Query(form.find.value);
  if (query.words.length) loadSpeech();
  const found = chosen(query);
  const pages = Math.ceil(found.length / PAGE_SIZE);
  page = Math.max(Math.min(page, pages - 1), 0);
  const [first, stop] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, found.length)];
  document.getElementById("cards").replaceChildren(...found.slice(first, stop).map((video) => card(video, query)));
  const [from, to, of] = [first + 1, stop, found.length].map((number) => number.toLocaleString("en"));
  const count = loadingScripts ? "Searching…" : found.length ? `${from}–${to} of ${of}` : "No video matches.";
  const warning = isSpeechLost ? " Files of speech/ are missing, so some speech is not searched." : "";
  document.getElementById("shown").textContent = count + warning;
  for (const [id, isAtEnd] of [["previous", page === 0], ["next", page >= pages - 1]]) {
    Object.assign(document.getElementById(id), { hidden: pages < 2, disabled: isAtEnd });
  }
}

function turnTo(number) {
  page = number;
  show();
  history.replaceState(null, "", `#${new URLSearchParams([...new FormData(form), ["page", page + 1]])}`);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  form.find.value = given.get("find") ?? "";
  form.show.value = Object.hasOwn(SHOWS, given.get("show")) ? given.get("show") : "all";
  form.order.value = Object.hasOwn(ORDERS, given.get("order")) ? given.get("order") : "best";
  page = (parseInt(given.get("page"), 10) || 1) - 1;
  show();
}

if (form) {
  form.addEventListener("input", () => turnTo(0));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    document.getElementById(id).addEventListener("click", () => {
      turnTo(page + step);
      scrollTo(0, 0);
    });
  }
  addEventListener("hashchange", readAddress);
  readAddress();
}
