// The dialog that adds a person, or photos to one.
import { call, endOf, explain, personPath } from "./api.js";
import { element, find, input, make, onSubmit, photos, say, toast } from "./dom.js";

const dialog = find("enrol", HTMLDialogElement);
const tones = { added: "good", repeated: "wary", refused: "bad" };
const words = { added: "Added", repeated: "Had it", refused: "Refused" };

let hasCamera = false;

const fromCamera = () => hasCamera && input("from-camera").checked;

function showSource() {
  element("enrol-source").hidden = !hasCamera;
  element("enrol-camera").hidden = !fromCamera();
  element("enrol-photos").hidden = fromCamera();
  input("enrol-files").required = !fromCamera();
}

function clearOutcome() {
  say("enrol-result", "");
  say("enrol-error", "");
  element("verdicts").replaceChildren();
}

/** @param {string} name of somebody who is enrolled, or "" */
export function openEnrolment(name) {
  find("enrol-form", HTMLFormElement).reset();
  find("enrol-more", HTMLDetailsElement).open = false;
  input("enrol-name").value = name;
  input("enrol-name").readOnly = name !== "";
  say("enrol-title", name ? "Add photos" : "Add a person");
  say("enrol-close", "Cancel");
  clearOutcome();
  showSource();
  dialog.showModal();
}

function filledForm() {
  const form = new FormData();
  if (input("enrol-expires").value) form.set("expires", endOf(input("enrol-expires").value));
  if (input("enrol-note").value) form.set("note", input("enrol-note").value);
  form.set("replace", String(input("enrol-replace").checked));
  form.set("look_alike", String(input("enrol-twin").checked));
  if (!fromCamera()) for (const file of input("enrol-files").files ?? []) form.append("image", file);
  return form;
}

/**
 * Photos that met the same fate share a row.
 * @param {import("./api.js").Verdict[]} verdicts
 */
function verdictRows(verdicts) {
  /** @type {Map<string, HTMLElement>} */
  const sources = new Map();
  return verdicts.flatMap(({ source, status, error, hint }) => {
    const why = explain({ error, hint: hint?.replace(/use --(look-alike|replace)/, "tick the box for that under “Expiry, note and more”") });
    const list = sources.get(status + why) ?? make("span", "quiet");
    list.append(list.hasChildNodes() ? ", " : "", source);
    if (sources.has(status + why)) return [];
    sources.set(status + why, list);
    return [make("li", "", make("span", "badge " + tones[status], words[status]), make("span", "", list, why))];
  });
}

async function enrol() {
  const name = input("enrol-name").value.trim();
  if (name === "") throw new Error("Give the person a name.");
  clearOutcome();
  say("enrol-result", fromCamera() ? "Look at the camera…" : "Checking the photos…");
  const request = call(personPath(name) + (fromCamera() ? "/camera" : "/photos"), { method: "POST", body: filledForm() }, 422);
  const outcome = /** @type {import("./api.js").Enrolment} */ (await request.finally(clearOutcome));
  const verdicts = outcome.verdicts ?? [];
  const summary = `${outcome.name} ${outcome.new ? "is enrolled with" : "now has"} ${photos(outcome.photos)}.`;
  if (verdicts.every((verdict) => verdict.status !== "refused")) {
    dialog.close();
    toast(summary);
    return;
  }
  say("enrol-result", outcome.error ? "No photo was accepted." : summary);
  element("verdicts").replaceChildren(...verdictRows(verdicts));
  element("enrol-submit").scrollIntoView({ block: "nearest" });
  if (!outcome.error) {
    // Another try must add to these photos, not drop them.
    input("enrol-replace").checked = false;
    say("enrol-close", "Done");
  }
}

/**
 * @param {boolean} camera
 * @param {() => Promise<void>} changed
 */
export function startEnrolment(camera, changed) {
  hasCamera = camera;
  element("add").addEventListener("click", () => openEnrolment(""));
  element("enrol-source").addEventListener("change", showSource);
  element("enrol-close").addEventListener("click", () => dialog.close());
  onSubmit("enrol-form", "enrol-error", () => enrol().then(changed));
}
