// What the other scripts share. Anything that comes from a file is set as text, never as HTML.
"use strict";
const DATA = JSON.parse(document.getElementById("data").textContent);
const thousands = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function shown(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "";
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return thousands(Math.round(value));
  return String(Number(value.toPrecision(3)));
}

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function rowOf(table, index) {
  const { names, rows } = DATA.tables[table];
  return Object.fromEntries(names.map((name, column) => [name, rows[index][column]]));
}

const isFlagged = (row) => row.is_ood === true || row.suspect === true;
const pixelsOf = (entry) => JSON.parse(document.getElementById(`pixels-${entry.pixels}`).textContent);

// A picture as { width, height, codes }, with one code a pixel, or three in colour.
async function decoded(url, colours = 1) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const { width, height } = image;
  const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  pen.drawImage(image, 0, 0);
  const rgba = pen.getImageData(0, 0, width, height).data;
  const codes = new Uint8Array(width * height * colours);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let colour = 0; colour < colours; colour++) codes[pixel * colours + colour] = rgba[4 * pixel + colour];
  }
  return { width, height, codes };
}

// A cleared canvas whose units are those of the page, and whose pixels are those of the screen.
function penFor(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width, height };
}

function write(pen, text, x, y, textAlign = "center", fillStyle = "#dfe4ea") {
  Object.assign(pen, { textAlign, fillStyle, textBaseline: "middle" });
  pen.fillText(text, x, y);
}

// Calls `move` with the way since the last call, or `click` if the pointer has stayed where it was.
function onDrag(canvas, move, click = () => {}) {
  let last = null;
  let moved = false;
  canvas.addEventListener("pointerdown", (event) => {
    [last, moved] = [event, false];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!last) return;
    const way = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!(moved ||= Math.hypot(...way) > 3)) return;
    move(...way, event);
    last = event;
  });
  canvas.addEventListener("pointerup", (event) => {
    if (last && !moved && event.button === 0) click(event);
    last = null;
  });
  canvas.addEventListener("pointercancel", () => (last = null));
}
