// The index holds every video as data and shows one page of cards. The choices live in the address, so Back works.
"use strict";

const PAGE_SIZE = 48;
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
let page = 0;

/** Without case or accents. */
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

function chosen() {
  const words = folded(form.find.value).split(/\s+/).filter(Boolean);
  const matches = (video) => {
    video.text ??= folded([video.name, video.said, video.reasons, video.error].join(" "));
    return words.every((word) => video.text.includes(word));
  };
  const value = ORDERS[form.order.value];
  const shown = videos.filter(SHOWS[form.show.value]);
  return (words.length ? shown.filter(matches) : shown).sort((one, other) => value(other) - value(one));
}

function detail(video) {
  if (video.copy_of) return `Copy of ${video.copy_of}`;
  if (video.highlights) return `${video.highlights} highlight${video.highlights > 1 ? "s" : ""}`;
  return video.spark ? "No highlights" : video.status === "ok" ? "Not scored yet" : "";
}

function card(video) {
  const item = document.getElementById("card").content.cloneNode(true);
  const part = (selector) => item.querySelector(selector);
  const say = (selector, text) => (text ? (part(selector).textContent = text) : part(selector).remove());
  part(".name").href = `videos/${video.id}.html`;
  part(".name").title = video.name;
  part(".thumbnail").href = `videos/${video.id}.html${video.highlights ? "#play=1" : ""}`;
  part(".thumbnail").classList.toggle("playable", video.highlights > 0);
  part(".thumbnail").classList.toggle("sound-only", "sound_only" in video);
  part(".thumbnail").classList.toggle("unread", !video.seconds);
  if (video.picture) part("img").src = video.picture;
  else part("img").remove();
  const steps = [...video.spark].map((letter) => `V${"z".charCodeAt(0) - letter.charCodeAt(0)}h1`);
  part(".spark").setAttribute("viewBox", `0 0 ${steps.length || 1} 25`);
  part(".spark path").setAttribute("d", `M0 25${steps.join("")}V25z`);
  say(".name", video.name);
  say(".length", video.seconds && clock(video.seconds));
  say(".score", video.score?.toFixed(2));
  say(".detail", detail(video));
  for (const reason of video.reasons ?? []) {
    part(".reasons").append(Object.assign(document.createElement("span"), { textContent: reason }), " ");
  }
  say(".said", video.said);
  say(".problem", video.error && (video.status === "ok" ? video.error : `${video.status}: ${video.error}`));
  return item;
}

function show() {
  const found = chosen();
  const pages = Math.ceil(found.length / PAGE_SIZE);
  page = Math.max(Math.min(page, pages - 1), 0);
  const [first, stop] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, found.length)];
  document.getElementById("cards").replaceChildren(...found.slice(first, stop).map(card));
  const [from, to, of] = [first + 1, stop, found.length].map((number) => number.toLocaleString("en"));
  document.getElementById("shown").textContent = found.length ? `${from}–${to} of ${of}` : "No video matches.";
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
