// What every page of the app needs: asking the server, saying what went wrong, and downloading a clip.
"use strict";

const byId = (id) => document.getElementById(id);
const topic = byId("topics").dataset.topic;

/** Resolves to the server's answer, which it gives once the lake has the change. Rejects with a message to show. */
async function post(path, values, options) {
  const body = JSON.stringify({ topic, ...values });
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body, ...options })).json();
}

/** `answer` is "yes", "no", or null to take a judgement back. */
function saveJudgement({ video, startS, endS }, answer) {
  return post("judgements", { video, start_s: startS, end_s: endS, answer });
}

function warn(text) {
  byId("alert").hidden = false;
  byId("alert").firstChild.textContent = text;
}

/** While `work` goes on, the button says so and takes no second click. It keeps the focus, as a disabled one would not. */
async function whileBusy(button, text, work) {
  if (button.ariaDisabled === "true") return;
  const usual = button.textContent;
  Object.assign(button, { textContent: text, ariaDisabled: true });
  try {
    await work();
  } finally {
    Object.assign(button, { textContent: usual, ariaDisabled: false });
  }
}

function offerDownload({ video, name, startS, endS }) {
  const dialog = byId("download");
  const [form, trouble] = ["form", ".trouble"].map((selector) => dialog.querySelector(selector));
  const cancel = new AbortController();
  const save = async () => {
    const query = new URLSearchParams([["start", startS], ["end", endS], ...new FormData(form)]);
    const response = await request(`media/${video}/clip.mp4?${query}`, { signal: cancel.signal });
    const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    URL.revokeObjectURL(href);
    dialog.close();
  };
  form.onsubmit = (event) => {
    if (event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    trouble.textContent = "";
    whileBusy(event.submitter, "Cutting…", save).catch((error) => (trouble.textContent = error.message));
  };
  dialog.onclose = () => cancel.abort();
  dialog.querySelector(".hint").textContent = `${name} · ${clock(startS)}–${clock(endS)}`;
  trouble.textContent = "";
  byId("player").pause();
  dialog.showModal();
}

byId("alert").querySelector("button").onclick = () => (byId("alert").hidden = true);
byId("topics").querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
