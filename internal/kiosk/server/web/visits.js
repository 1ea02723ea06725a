// The door's latest decisions.
import { call, open } from "./api.js";
import { element, make, pause } from "./dom.js";

/** @typedef {import("./api.js").Visit} Visit */

const shown = 12;
const kinds = {
  granted: { badge: "Granted", tone: "good", who: "" },
  denied: { badge: "Denied", tone: "bad", who: "A stranger" },
  spoof: { badge: "Spoof", tone: "wary", who: "Not a live face" },
};

/** @param {Visit} visit */
function row(visit) {
  const kind = kinds[visit.event];
  const at = new Date(visit.time);
  const today = at.toDateString() === new Date().toDateString();
  const time = make("time", "quiet", today ? at.toLocaleTimeString() : at.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
  return make("li", "", make("span", "badge " + kind.tone, kind.badge), make("span", "text name", kind.who || visit.label), time);
}

export async function loadVisits() {
  /** @type {{events: Visit[]}} */
  const { events } = await call("api/events/recent");
  element("events").replaceChildren(...events.slice(0, shown).map(row));
  element("events-message").hidden = events.length > 0;
}

/** Reloads the list whenever the stream stirs. EventSource would do, if it could send the key. */
export async function followVisits() {
  element("events-card").hidden = false;
  for (;;) {
    try {
      const stream = (await open("api/events")).body?.getReader();
      while (stream && !(await stream.read()).done) await loadVisits().catch(() => undefined);
    } catch {
      // The status in the header says that the server is away.
    }
    await pause(2000);
  }
}
