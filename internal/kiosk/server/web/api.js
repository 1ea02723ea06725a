import { sentence } from "./dom.js";

/**
 * @typedef {{error?: string, hint?: string}} Problem
 * @typedef {{label: string, score: number, box: number[], state?: string}} Face
 * @typedef {{name: string, note?: string, enrolled: string, expires?: string, photos: number, expired: boolean}} Person
 * @typedef {{time: string, event: "granted" | "denied" | "spoof", label: string}} Visit
 * @typedef {Problem & {status: string, people: number, changed?: string, door?: object}} Health
 * @typedef {Problem & {source: string, status: "added" | "repeated" | "refused"}} Verdict
 * @typedef {Problem & {name: string, new: boolean, photos: number, verdicts?: Verdict[]}} Enrolment
 */

// The key travels in a header, never in a cookie, so no other page can borrow it.
const keyName = "facerec-key";
let key = sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName) ?? "";

export const hasKey = () => key !== "";

/**
 * @param {string} candidate
 * @param {boolean} remember
 */
export async function unlock(candidate, remember) {
  const response = await send("api/health", {}, candidate);
  if (response.status === 401) throw new Error("That key is wrong.");
  if (response.status === 429) throw new Error(explain(await response.json()));
  key = candidate;
  (remember ? localStorage : sessionStorage).setItem(keyName, key);
}

/** Reloading leaves no name or picture behind. */
export function lock() {
  sessionStorage.removeItem(keyName);
  localStorage.removeItem(keyName);
  location.reload();
}

/** @param {Problem} problem */
export const explain = (problem) => [problem.error, problem.hint].flatMap((part) => (part ? [sentence(part)] : [])).join(" ");

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {string} bearer
 */
async function send(path, options, bearer) {
  // A header carries bytes, so a key beyond ASCII goes as its UTF-8.
  const headers = { Authorization: "Bearer " + String.fromCharCode(...new TextEncoder().encode(bearer)) };
  try {
    return await fetch(path, { ...options, headers });
  } catch (cause) {
    throw new Error("The server does not answer.", { cause });
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function open(path, options = {}) {
  const response = await send(path, options, key);
  if (response.status === 401) lock();
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} [options]
 * @param {number} [alsoFine] a status other than 200 whose body the caller wants
 * @returns {Promise<T>}
 */
export async function call(path, options, alsoFine) {
  const response = await open(path, options);
  const body = await response.json().catch(() => undefined);
  if (body && (response.ok || response.status === alsoFine)) return body;
  throw new Error(body ? explain(body) : `The server answered ${response.status}.`);
}

/**
 * A browser resolves "." and ".." in a path, and the server takes a lone "/" for its end. It ignores the space that prevents both.
 * @param {string} name
 */
export const personPath = (name) => "api/people/" + encodeURIComponent(/^[./]+$/.test(name) ? name + " " : name);

/**
 * Turns a date field into the instant at which that day ends, where the user is.
 * @param {string} day
 */
export function endOf(day) {
  if (day === "") return "never";
  const end = new Date(day + "T00:00");
  end.setDate(end.getDate() + 1);
  return end.toISOString();
}

/**
 * The last moment before an expiry.
 * @param {string} expires
 */
export const lastMoment = (expires) => new Date(Date.parse(expires) - 1000);
