// Starting a training, waiting for it, and promoting its model.
"use strict";

const POLL_MS = 500;

function onPress(button, text, path, values) {
  const work = () => post(path, values).then(() => location.reload());
  button?.addEventListener("click", () => whileBusy(button, text, work).catch((error) => warn(error.message)));
}

async function waitForTraining() {
  const isRunning = async () => (await (await request(`trainings?${new URLSearchParams({ topic })}`)).json()).is_running;
  while (await isRunning()) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  location.reload();
}

onPress(byId("train"), "Training…", "trainings");
onPress(byId("promote"), "Promoting…", "champion", { version: byId("promote")?.dataset.version });
if ("running" in byId("train").dataset) waitForTraining().catch((error) => warn(error.message));
