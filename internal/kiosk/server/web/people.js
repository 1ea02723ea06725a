// The list of people, and the dialogs that change or remove one.
import { call, endOf, lastMoment, personPath } from "./api.js";
import { describe, element, find, input, make, onSubmit, photos, say, toast } from "./dom.js";
import { openEnrolment } from "./enrol.js";

/** @typedef {import("./api.js").Person} Person */

const editing = find("edit", HTMLDialogElement);
const removing = find("remove", HTMLDialogElement);
const note = find("edit-note", HTMLTextAreaElement);
const pageSize = 50;
const mostShown = 10000;

let limit = pageSize;
let latestRequest = 0;
let listed = "";
/** The dialog's fields as it was opened. */
let before = { name: "", day: "", note: "" };

/** @param {Date} date */
const dateField = (date) => new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);

/** @param {Person} person */
function openEditor(person) {
  say("edit-title", person.name);
  say("edit-error", "");
  input("edit-name").value = person.name;
  input("edit-expires").value = person.expires ? dateField(lastMoment(person.expires)) : "";
  note.value = person.note ?? "";
  before = { name: person.name, day: input("edit-expires").value, note: note.value };
  editing.showModal();
}

/** @param {Person} person */
function row(person) {
  const initials = person.name.split(/\s+/).slice(0, 2).map((word) => word.match(/[\p{L}\p{N}]/u)?.[0] ?? "");
  const avatar = make("span", "avatar", initials.join("").toUpperCase());
  avatar.setAttribute("aria-hidden", "true");
  const until = person.expires && "until " + lastMoment(person.expires).toLocaleDateString([], { dateStyle: "medium" });
  const facts = [photos(person.photos), until, person.note].filter(Boolean).join(" · ");
  const edit = make("button", "plain", "Edit");
  edit.dataset.name = person.name;
  edit.setAttribute("aria-label", "Edit " + person.name);
  edit.addEventListener("click", () => openEditor(person));
  const text = make("span", "text", make("span", "name", person.name), make("span", "quiet", facts));
  return make("li", "", avatar, text, person.expired ? make("span", "badge wary", "Expired") : "", edit);
}

/** @param {string} name */
function focusOn(name) {
  const buttons = Array.from(element("people").querySelectorAll("button"));
  (buttons.find((button) => button.dataset.name === name) ?? element("add")).focus();
}

/** @param {{total: number, people: Person[]}} page */
function showPeople(page) {
  const searching = input("search").value.trim() !== "";
  say("people-count", page.total.toLocaleString());
  say("people-message", page.total ? "" : searching ? "Nobody has such a name." : "Nobody is enrolled yet. Add a person to begin.");
  element("more").hidden = page.people.length >= Math.min(page.total, mostShown);
  if (listed === JSON.stringify(page.people)) return;
  listed = JSON.stringify(page.people);
  const focused = document.activeElement instanceof HTMLElement ? document.activeElement.dataset.name : undefined;
  element("people").replaceChildren(...page.people.map(row));
  if (focused !== undefined) focusOn(focused);
}

export async function loadPeople() {
  const request = ++latestRequest;
  try {
    const page = await call("api/people?" + new URLSearchParams({ search: input("search").value, limit: String(limit) }));
    if (request === latestRequest) showPeople(page);
  } catch (error) {
    say("people-message", describe(error));
  }
}

/** Sends only what was changed, so that an expiry in mid-day survives a rename. */
async function save() {
  const [name, day] = [input("edit-name").value, input("edit-expires").value];
  const change = {
    name: name === before.name ? undefined : name,
    expires: day === before.day ? undefined : endOf(day),
    note: note.value === before.note ? undefined : note.value,
  };
  /** @type {Person} */
  const person = await call(personPath(before.name), { method: "PATCH", body: JSON.stringify(change) });
  await loadPeople();
  editing.close();
  focusOn(person.name);
  toast(`${person.name} is saved.`);
}

async function remove() {
  await call(personPath(before.name), { method: "DELETE" });
  await loadPeople();
  removing.close();
  editing.close();
  element("add").focus();
  toast(`${before.name} is removed.`);
}

export function startPeople() {
  input("search").addEventListener("input", () => {
    limit = pageSize;
    void loadPeople();
  });
  element("more").addEventListener("click", () => {
    limit = Math.min(4 * limit, mostShown);
    void loadPeople();
  });
  element("edit-close").addEventListener("click", () => editing.close());
  element("remove-close").addEventListener("click", () => removing.close());
  element("edit-photos").addEventListener("click", () => {
    editing.close();
    openEnrolment(before.name);
  });
  element("edit-remove").addEventListener("click", () => {
    say("remove-title", `Remove ${before.name}?`);
    say("remove-error", "");
    removing.showModal();
  });
  onSubmit("edit-form", "edit-error", save);
  onSubmit("remove-form", "remove-error", remove);
}
