// The viewer for recordings: one stretch with its axes, above the score along the whole recording.
class TraceView {
  static async open(root, pixels, typical) {
    const recordings = [pixels, typical].filter(Boolean);
    const stretches = recordings.flatMap((recording) => recording.stretches);
    await Promise.all(stretches.map(async (stretch) => Object.assign(stretch, await decoded(stretch.values))));
    return () => new TraceView(root, recordings);
  }

  constructor(root, recordings) {
    Object.assign(this, { own: recordings[0], withMap: true });
    root.className = `panes traces ${recordings.length > 1 ? "compared" : ""}`;
    this.panes = recordings.map((recording) => {
      const figure = add(root, "figure", { className: recording === this.own ? "own" : "typical" });
      const canvas = add(figure, "canvas", { tabIndex: 0 });
      canvas.style.height = `${Math.max(340, 70 + 15 * recording.names.length)}px`;
      onDrag(canvas, (x) => ((this.centre -= x / (canvas.clientWidth * this.zoom)), this.draw()));
      return { recording, canvas, caption: add(figure, "figcaption") };
    });
    if (this.own.course) {
      const figure = add(root, "figure", { className: "course" });
      this.course = add(figure, "canvas");
      add(figure, "figcaption", { textContent: "The score along the whole recording. Click near an event to see it." });
      this.course.addEventListener("click", ({ offsetX }) => {
        const sample = (this.own.samples * (offsetX - MARGINS.left)) / (this.course.clientWidth - MARGINS.left - MARGINS.right);
        const distances = this.own.stretches.map((stretch) => Math.abs(stretch.first - sample));
        this.goTo(distances.indexOf(Math.min(...distances)));
        this.draw();
      });
    }
    this.place = 0;
    this.reset();
  }

  reset() {
    Object.assign(this, { zoom: 1, centre: 0.5, gain: 0 });
  }

  goTo(place) {
    this.place = place;
    this.zoomBy(1);
  }

  zoomBy(factor) {
    const { onset, first, width, step } = this.own.stretches[this.place];
    this.zoom = clamp(this.zoom * factor, 1, 32);
    this.centre = onset === null ? 0.5 : (onset - first) / (width * step);
  }

  step(way) {
    this.gain = clamp(this.gain - way, -8, 8);
  }

  draw() {
    this.centre = clamp(this.centre, 0.5 / this.zoom, 1 - 0.5 / this.zoom);
    const lane = roundedUp(2 * this.own.stretches[this.place].usual, -this.gain);
    this.panes.forEach((pane, typical) => this.drawPane(pane, pane.recording.stretches[typical ? 0 : this.place], lane));
    if (this.course) this.drawCourse();
    this.onDraw?.();
  }

  drawPane({ recording, canvas, caption }, stretch, lane) {
    const { names, unit } = recording;
    const samples = stretch.width * stretch.step;
    const [from, to] = [-0.5, 0.5].map((side) => stretch.first + samples * (this.centre + side / this.zoom));
    const whose = recording === this.own ? "" : "typical case · ";
    const span = [from, to].map((sample) => timeOf(recording, sample)).join(" to ");
    caption.textContent = `${whose}${span} · ${shown(lane)} ${unit} from one channel to the next, positive up`;
    const { pen, xOf, top, bottom, right } = this.frame(canvas, recording, from, to);
    const high = (bottom - top) / names.length;
    const colourOf = (name) => (this.withMap && name === stretch.channel && names.length > 1 ? "#ffc46b" : "#dfe4ea");
    names.forEach((name, row) => write(pen, name.slice(-13), MARGINS.left - 6, top + (row + 0.5) * high, "right", colourOf(name)));
    // The amplitude axis is that of the last channel, and the same for all.
    pen.fillStyle = "#dfe4ea";
    pen.fillRect(right + 5, bottom - high, 1.5, high);
    for (const share of high > 40 ? [-0.5, 0, 0.5] : []) {
      pen.fillRect(right + 5, bottom - (0.5 + share) * high, 5, 1);
      write(pen, `${shown(share * lane)} ${unit}`, right + 12, bottom - (0.5 + share) * high, "left");
    }
    if (high <= 40) write(pen, `${shown(lane)} ${unit}`, right + 12, bottom - high / 2, "left");
    pen.beginPath();
    pen.rect(MARGINS.left, 0, right - MARGINS.left, bottom);
    pen.clip();
    names.forEach((name, row) => {
      pen.beginPath();
      for (let column = 0; column < stretch.width; column++) {
        const value = stretch.levels[stretch.codes[row * stretch.width + column]] * stretch.peaks[row];
        pen.lineTo(xOf(stretch.first + column * stretch.step), top + (row + 0.5 - clamp(value / lane, -3, 3)) * high);
      }
      Object.assign(pen, { strokeStyle: colourOf(name), lineWidth: 0.8, lineJoin: "round" }).stroke();
    });
  }

  drawCourse() {
    const { course, samples, stretches } = this.own;
    const { pen, xOf, top, bottom } = this.frame(this.course, this.own, 0, samples);
    const highest = Math.max(...course, 1);
    pen.beginPath();
    course.forEach((score, place) => pen.lineTo(xOf((samples * place) / course.length), bottom - (Math.max(0, score) / highest) * (bottom - top)));
    Object.assign(pen, { strokeStyle: "#dfe4ea", lineWidth: 1 }).stroke();
    write(pen, shown(highest), MARGINS.left - 6, top, "right");
    write(pen, "0", MARGINS.left - 6, bottom, "right");
    const { first, width, step } = stretches[this.place];
    Object.assign(pen, { strokeStyle: "#8fb8ee", lineWidth: 2 });
    pen.strokeRect(xOf(first) - 2, top - 4, xOf(first + width * step) - xOf(first) + 4, bottom - top + 6);
  }

  // Draws the time axis, and shades the events.
  frame(canvas, recording, from, to) {
    const { pen, width, height } = penFor(canvas);
    const [top, bottom, right] = [MARGINS.top, height - MARGINS.bottom, width - MARGINS.right];
    const xOf = (sample) => MARGINS.left + ((sample - from) / (to - from)) * (right - MARGINS.left);
    for (const [onset, samples] of this.withMap ? recording.events : []) {
      if (onset > to || onset + samples < from) continue;
      const left = xOf(Math.max(from, onset));
      pen.fillStyle = "#e1463c40";
      pen.fillRect(left, top, Math.max(2, xOf(Math.min(to, onset + samples)) - left), bottom - top);
      pen.fillStyle = "#ff6a55";
      if (onset >= from) pen.fillRect(left, top, 1.5, bottom - top);
    }
    const rate = recording.rate ?? 1;
    const offset = recording.rate ? recording.start_s : 0;
    const least = (80 * (to - from)) / rate / (right - MARGINS.left);
    const gap = (recording.rate && least > 1 && CLOCK_STEPS.find((seconds) => seconds >= least)) || roundedUp(least);
    for (let tick = Math.ceil((offset + from / rate) / gap); (tick * gap - offset) * rate <= to; tick++) {
      const sample = (tick * gap - offset) * rate;
      pen.fillStyle = "#ffffff22";
      pen.fillRect(xOf(sample), top, 1, bottom - top + 4);
      write(pen, timeOf(recording, sample, gap < 1 ? 2 : 0), xOf(sample), bottom + 14);
    }
    write(pen, recording.rate ? "h:min:s" : "sample", 6, bottom + 14, "left", "#9ba6b5");
    return { pen, xOf, top, bottom, right };
  }
}

const MARGINS = { left: 92, right: 84, top: 14, bottom: 26 };
const CLOCK_STEPS = [2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

// The next of 1, 2, 5, 10, …, and then `further` of those on.
function roundedUp(value, further = 0) {
  const power = Math.floor(Math.log10(value));
  const place = 3 * power + [1, 2, 5, Infinity].findIndex((factor) => factor * 10 ** power >= value) + further;
  return [1, 2, 5][((place % 3) + 3) % 3] * 10 ** Math.floor(place / 3);
}

function timeOf({ rate, start_s }, sample, digits = 0) {
  if (!rate) return thousands(Math.round(sample));
  const seconds = Number((start_s + sample / rate).toFixed(digits));
  const padded = (number, decimals = 0) => (number < 10 ? "0" : "") + number.toFixed(decimals);
  return `${Math.floor(seconds / 3600)}:${padded(Math.floor(seconds / 60) % 60)}:${padded(seconds % 60, digits)}`;
}
