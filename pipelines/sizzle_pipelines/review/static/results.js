// A list of moments that can be played, judged and downloaded.
"use strict";

function setUpTile(tile) {
  const [answers, button] = [".answers", ".highlight"].map((selector) => tile.querySelector(selector));
  const moment = { ...momentOf(button), video: answers.dataset.video, name: tile.querySelector(".from").textContent };
  const choices = [...answers.querySelectorAll("button")];
  let saving = Promise.resolve(); // Two quick clicks reach the lake in their order.
  for (const choice of choices) {
    const save = async () => {
      const answer = choice.ariaPressed === "true" ? null : choice.dataset.answer;
      await saveJudgement(moment, answer);
      for (const each of choices) each.ariaPressed = each.dataset.answer === answer;
    };
    choice.onclick = () => (saving = saving.then(save).catch((error) => warn(`Not saved. ${error.message}`)));
  }
  tile.querySelector(".download").onclick = () => offerDownload(moment);
}

if (byId("player")) {
  const playlists = new Playlists(new Player());
  const tiles = document.querySelectorAll(".tile");
  tiles.forEach(setUpTile);
  const firstNew = tiles[new URLSearchParams(location.hash.slice(1)).get("from")]; // After a click on "More".
  playlists.cue(firstNew ?? tiles[0]);
  firstNew?.querySelector(".highlight").focus();
}
