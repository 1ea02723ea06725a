// Whatever users typed enters the page as text nodes only. The server's policy forbids any other way.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);

/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 */
export function make(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/**
 * Leaves equal text alone, which a screen reader would announce again.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("`", "") + ".";

/** @param {unknown} error */
export const describe = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} count */
export const photos = (count) => (count === 1 ? "1 photo" : `${count} photos`);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  say("toast", text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say("toast", ""), 4000);
}

/**
 * Runs a form's action once at a time, and shows its failure. The button keeps the focus meanwhile.
 * @param {string} formID
 * @param {string} errorID
 * @param {() => Promise<void>} action
 */
export function onSubmit(formID, errorID, action) {
  const form = element(formID);
  const button = form.querySelector("button:not([type])");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!button || button.getAttribute("aria-disabled") === "true") return;
    button.setAttribute("aria-disabled", "true");
    say(errorID, "");
    try {
      await action();
    } catch (error) {
      say(errorID, describe(error));
    } finally {
      button.removeAttribute("aria-disabled");
    }
  });
}
