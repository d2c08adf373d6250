// A page of best moments holds a list for each night, and shows the one that the address names.
"use strict";

const lists = [...document.querySelectorAll("[data-period]")];
if (lists.length) {
  const player = new Player();
  const playlists = new Playlists(player);
  const chooser = document.getElementById("period");
  const show = () => {
    const day = new URLSearchParams(location.hash.slice(1)).get("day");
    const shown = lists.find((list) => list.dataset.period === day) ?? lists[0];
    for (const list of lists) list.hidden = list !== shown;
    for (const link of document.querySelectorAll(".chips a")) link.hash = location.hash;
    if (chooser) chooser.value = shown.dataset.period;
    player.video.pause();
    player.video.parentElement.hidden = !shown.querySelector(".highlight");
    playlists.cue(shown);
  };
  chooser?.addEventListener("change", () => location.replace(`#day=${chooser.value}`));
  addEventListener("hashchange", show);
  show();
}
