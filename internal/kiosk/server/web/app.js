// Unlocks the page, starts its parts, and keeps them current.
import { call, explain, hasKey, lock, unlock } from "./api.js";
import { describe, element, input, onSubmit, pause, say } from "./dom.js";
import { startEnrolment } from "./enrol.js";
import { loadPeople, startPeople } from "./people.js";
import { startView } from "./view.js";
import { followVisits, loadVisits } from "./visits.js";

/**
 * @param {string} word
 * @param {"good" | "wary" | "bad"} tone
 * @param {string} trouble
 */
function showStatus(word, tone, trouble) {
  say("status", word);
  element("status").className = "badge " + tone;
  say("trouble", trouble);
}

/** @param {boolean} camera */
function startParts(camera) {
  startPeople();
  startEnrolment(camera, loadPeople);
  startView(camera);
  if (camera) void followVisits();
}

async function run() {
  element("locked").hidden = true;
  element("unlocked").hidden = false;
  let started = false;
  let seen = "";
  for (; ; await pause(2000)) {
    if (started && document.hidden) continue;
    try {
      /** @type {import("./api.js").Health} */
      const health = await call("api/health", {}, 503);
      if (health.status === "ok") showStatus(health.door ? "Watching" : "Ready", "good", "");
      else showStatus("Needs attention", "wary", explain(health));
      if (!started) startParts(Boolean(health.door));
      started = true;
      // Others change the gallery too, and people expire as the minutes pass.
      const state = [health.people, health.changed, health.status, new Date().getMinutes()].join();
      if (state !== seen) await Promise.all([loadPeople(), loadVisits().catch(() => undefined)]);
      seen = state;
    } catch (error) {
      seen = "";
      showStatus("Offline", "bad", describe(error));
    }
  }
}

element("lock").addEventListener("click", lock);
onSubmit("unlock", "unlock-error", async () => {
  await unlock(input("key").value.trim(), input("remember").checked);
  input("key").value = "";
  void run();
  element("add").focus({ preventScroll: true });
});
if (hasKey()) {
  void run();
} else {
  element("locked").hidden = false;
  input("key").focus();
}
