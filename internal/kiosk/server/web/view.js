// The picture: the door camera, or a photo that is being tried.
import { call } from "./api.js";
import { describe, element, find, input, pause, say } from "./dom.js";

/** @typedef {import("./api.js").Face} Face */

const view = find("view", HTMLCanvasElement);
const preview = find("preview", HTMLCanvasElement);
const enrolling = find("enrol", HTMLDialogElement);

let hasCamera = false;
let showingPhoto = false;

/** @param {Face} face */
function caption(face) {
  if (face.label === "spoof") return { text: "Not a live face", colour: "#fbbf24" };
  if (face.label !== "unknown") return { text: face.label, colour: "#4ade80" };
  // A member who turns away after their grant has no label for a moment, and is no stranger.
  return (face.state && face.state !== "granted") || showingPhoto ? { text: "Stranger", colour: "#f87171" } : { text: "", colour: "#e2e8f0" };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap} picture
 * @param {number} width in the units of the boxes
 * @param {Face[]} faces
 */
function draw(canvas, picture, width, faces) {
  const scale = 960 / Math.max(picture.width, picture.height);
  canvas.width = Math.round(picture.width * scale);
  canvas.height = Math.round(picture.height * scale);
  canvas.hidden = false;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  // One pixel of the screen, so that names are as legible on a phone.
  const pixel = Math.max(canvas.width / (canvas.clientWidth || 640), canvas.height / (canvas.clientHeight || 480));
  pen.font = `600 ${14 * pixel}px system-ui, sans-serif`;
  pen.lineWidth = 2.5 * pixel;
  for (const face of faces) {
    const [x, y, w, h] = face.box.map((v) => (v * canvas.width) / width);
    const { text, colour } = caption(face);
    pen.strokeStyle = pen.fillStyle = colour;
    pen.strokeRect(x, y, w, h);
    if (text === "") continue;
    const tagWidth = Math.min(pen.measureText(text).width + 14 * pixel, canvas.width);
    const left = Math.max(0, Math.min(x - pen.lineWidth / 2, canvas.width - tagWidth));
    const top = Math.max(0, y - 24 * pixel);
    pen.fillRect(left, top, tagWidth, 24 * pixel);
    pen.fillStyle = "#0b1114";
    pen.fillText(text, left + 7 * pixel, top + 17 * pixel, tagWidth - 14 * pixel);
  }
}

/** @param {string} message */
function showNothing(message) {
  view.hidden = true;
  say("view-message", message);
}

/** @param {boolean} photo */
function setMode(photo) {
  showingPhoto = photo;
  say("view-title", photo || !hasCamera ? "Photo" : "Door camera");
  say("try-result", "");
  element("back-to-camera").hidden = !(photo && hasCamera);
}

async function showNextFrame() {
  /** @type {{width: number, faces: Face[], jpeg: string}} */
  const frame = await call("api/camera");
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(frame.jpeg), (c) => c.charCodeAt(0))]));
  if (enrolling.open) draw(preview, picture, frame.width, frame.faces);
  if (!showingPhoto) {
    say("view-message", "");
    draw(view, picture, frame.width, frame.faces);
    const names = frame.faces.map((face) => caption(face).text || "somebody");
    view.setAttribute("aria-label", "The camera sees " + (names.join(", ") || "nobody"));
  }
  picture.close();
}

/** Asks for a frame only when the last is shown, so a slow network skips frames and never lags. */
async function followCamera() {
  for (;;) {
    try {
      await (document.hidden || (showingPhoto && !enrolling.open) ? pause(250) : showNextFrame());
    } catch (error) {
      if (!showingPhoto) showNothing(describe(error));
      await pause(1000);
    }
  }
}

/** @param {File} file */
async function tryPhoto(file) {
  setMode(true);
  showNothing("Looking…");
  /** @type {{label: string, score: number, faces?: Face[]}} */
  const result = await call("api/identify", { method: "POST", body: file });
  // The server reads more formats than a browser shows.
  const picture = await createImageBitmap(file).catch(() => undefined);
  if (!showingPhoto) return;
  if (picture) {
    say("view-message", "");
    draw(view, picture, picture.width, result.faces ?? []);
    view.setAttribute("aria-label", "The photo that was tried");
    picture.close();
  } else {
    showNothing("This browser cannot show the photo.");
  }
  const names = (result.faces ?? [result]).map((face) => (face.label === "unknown" ? "a stranger" : face.label));
  say("try-result", names.length ? `This is ${new Intl.ListFormat("en").format(names)}.` : "There is no face in this photo.");
}

/** @param {boolean} camera */
export function startView(camera) {
  hasCamera = camera;
  setMode(false);
  showNothing(camera ? "Waiting for the camera…" : "This server has no camera. Try a photo, or start it with --watch.");
  const chooser = input("try-file");
  element("try").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", async () => {
    const file = chooser.files?.[0];
    if (file) await tryPhoto(file).catch((error) => showNothing(describe(error)));
    chooser.value = "";
  });
  element("back-to-camera").addEventListener("click", () => {
    element("try").focus();
    setMode(false);
    showNothing("Waiting for the camera…");
  });
  if (camera) void followCamera();
}
