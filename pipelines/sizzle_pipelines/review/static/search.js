// Saving a search as a topic.
"use strict";

byId("new-topic")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const given = Object.fromEntries(new FormData(event.target));
  const save = async () => {
    const saved = await post("topics", given);
    // With no prompt there is nothing to suggest from, so the results are judged first.
    const query = new URLSearchParams(given.prompt ? "" : location.search);
    query.set("topic", saved.topic);
    location.assign(`${given.prompt ? "judge" : "./"}?${query}`);
  };
  whileBusy(event.target.querySelector("button"), "Saving…", save).catch((error) => warn(error.message));
});
