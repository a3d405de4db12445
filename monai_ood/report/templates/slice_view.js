// The viewer for pictures and volumes. With a typical case it shows both at the same place, zoom and relative window.
class SliceView {
  static async open(root, pixels, typical) {
    const stacks = await Promise.all([pixels, typical].filter(Boolean).map(Stack.of));
    return () => new SliceView(root, stacks);
  }

  constructor(root, stacks) {
    Object.assign(this, { root, stacks, own: stacks[0], panes: [], layer: 0, withMap: false, boxes: [] });
    root.className = `panes ${this.own.planes.length > 1 ? "volume" : "flat"} ${stacks.length > 1 ? "compared" : ""}`;
    for (const stack of stacks) for (const plane of stack.planes) this.addPane(stack, ...plane);
    this.reset();
  }

  get presets() {
    return new Map(this.own.windows[this.layer]);
  }

  reset() {
    Object.assign(this, { point: [...this.own.start], centre: [0.5, 0.5, 0.5], zoom: 1 });
    this.window = this.presets.get(this.own.window ?? "Usual");
  }

  goTo(point) {
    this.point = [...point];
    this.zoomBy(1);
  }

  zoomBy(factor) {
    this.zoom = clamp(this.zoom * factor, 1, 64);
    this.centre = this.point.map((index, axis) => (index + 0.5) / this.own.shape[axis]);
  }

  step(way, axis = (this.panes.find(({ canvas }) => canvas.matches(":hover, :focus")) ?? this.panes[0]).axis) {
    const indices = this.own.indices(axis);
    const place = indices.indexOf(this.own.nearest(axis, this.point[axis]));
    this.point[axis] = indices[clamp(place + way, 0, indices.length - 1)];
  }

  // Level and width, as shares of the usual window.
  get relativeWindow() {
    const [[low, high], [black, white]] = [this.window, this.presets.get("Usual")];
    return [((low + high) / 2 - black) / (white - black), (high - low) / (white - black)];
  }

  set relativeWindow(shares) {
    this.window = SliceView.windowFrom(shares, this.presets.get("Usual"));
  }

  static windowFrom([level, width], [black, white]) {
    return [-0.5, 0.5].map((side) => black + (level + side * width) * (white - black));
  }

  addPane(stack, axis, name, sides) {
    const figure = add(this.root, "figure", { className: stack === this.own ? "own" : "typical" });
    const pane = { stack, axis, name, sides, canvas: add(figure, "canvas", { tabIndex: 0 }) };
    const [down, across] = Stack.axesOf(axis);
    const changing = (change) => (...given) => (change(...given), this.draw());
    if (stack === this.own && stack.shape[axis] > 1) {
      pane.slider = add(figure, "input", { type: "range", max: stack.indices(axis).length - 1, ariaLabel: `${name} slice` });
      pane.slider.addEventListener("input", changing(() => (this.point[axis] = stack.indices(axis)[pane.slider.value])));
    }
    pane.caption = add(figure, "figcaption");
    this.panes.push(pane);

    const drag = (x, y, event) => {
      const [level, width] = this.relativeWindow;
      if (event.buttons === 2) this.relativeWindow = [level + y / 400, Math.max(0.01, width * Math.exp(x / 200))];
      else [this.centre[across], this.centre[down]] = [this.centre[across] - x / pane.box[2], this.centre[down] - y / pane.box[3]];
    };
    const click = ({ offsetX, offsetY }) => {
      const [left, top, width, height] = pane.box;
      const index = (share, along) => clamp(Math.floor(share * this.own.shape[along]), 0, this.own.shape[along] - 1);
      [this.point[across], this.point[down]] = [index((offsetX - left) / width, across), index((offsetY - top) / height, down)];
      this.onClick?.(this.point[across], this.point[down]);
    };
    const wheel = (event) => {
      if (!event.ctrlKey && stack.shape[axis] === 1) return;
      event.preventDefault();
      if (event.ctrlKey) this.zoomBy(event.deltaY < 0 ? 1.25 : 0.8);
      else this.step(Math.sign(event.deltaY), axis);
    };
    onDrag(pane.canvas, changing(drag), changing(click));
    pane.canvas.addEventListener("wheel", changing(wheel), { passive: false });
    pane.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  draw() {
    // An edge that has come into the pane cannot be dragged further.
    this.centre = this.centre.map((share) => clamp(share, 0.5 / this.zoom, 1 - 0.5 / this.zoom));
    this.panes.forEach((pane) => this.drawPane(pane));
    this.onDraw?.();
  }

  drawPane(pane) {
    const { stack, axis, sides } = pane;
    const index = stack.nearest(axis, ((this.point[axis] + 0.5) * stack.shape[axis]) / this.own.shape[axis] - 0.5);
    const layer = Math.min(this.layer, stack.levels.length - 1);
    const window = SliceView.windowFrom(this.relativeWindow, stack.windows[layer][0][1]);
    const place = stack.shape[axis] > 1 ? `${pane.name} ${index + 1} of ${stack.shape[axis]} · ` : "";
    const whose = stack === this.own ? "" : "typical case · ";
    const rounded = (value) => shown(Math.abs(value) < 1e-6 * (window[1] - window[0]) ? 0 : value);
    pane.caption.textContent = `${whose}${place}window ${window.map(rounded).join(" to ")}`;
    if (pane.slider) pane.slider.value = stack.indices(axis).indexOf(index);

    const { pen, width, height } = penFor(pane.canvas);
    const [down, across] = Stack.axesOf(axis);
    const [wide, high] = [across, down].map((along) => stack.shape[along] * stack.spacing[along]);
    const scale = this.zoom * Math.min(width / wide, height / high);
    const [w, h] = [scale * wide, scale * high];
    pane.box = [width / 2 - this.centre[across] * w, height / 2 - this.centre[down] * h, w, h];
    const plane = stack.plane(axis, index);
    pen.imageSmoothingEnabled = w * devicePixelRatio < 2 * plane.width; // larger, it would blur what the file holds
    pen.imageSmoothingQuality = "high";
    pen.drawImage(stack.painted(plane, layer, window, this.withMap && this.withHeat), ...pane.box);
    const placed = (path, columns, rows) => {
      const moved = new Path2D();
      moved.addPath(path, new DOMMatrix([w / columns, 0, 0, h / rows, pane.box[0], pane.box[1]]));
      return moved;
    };
    if (this.withMap && plane.overlay) {
      Object.assign(pen, { strokeStyle: `rgb(${DATA.outline})`, lineWidth: 1.5 });
      pen.stroke(placed(outlineOf(plane), plane.width, plane.height));
    }
    for (const { x, y, side, colour, lineWidth, dash } of this.withMap ? this.boxes : []) {
      const path = new Path2D();
      path.rect(x - side / 2, y - side / 2, side, side);
      Object.assign(pen, { strokeStyle: colour, lineWidth }).setLineDash(dash);
      pen.stroke(placed(path, stack.shape[across], stack.shape[down]));
    }
    if (pane.slider) this.drawTicks(pen, pane, width, height);
    Object.assign(pen, { shadowColor: "#000", shadowBlur: 3 });
    const edges = [[14, height / 2], [width - 14, height / 2], [width / 2, 16], [width / 2, height - 14]];
    [...sides].forEach((side, edge) => write(pen, side, ...edges[edge]));
  }

  // Where the other two planes cut this one. Lines across it would hide what is to be judged.
  drawTicks(pen, { axis, box }, width, height) {
    const [down, across] = Stack.axesOf(axis);
    const share = (along) => (this.own.nearest(along, this.point[along]) + 0.5) / this.own.shape[along];
    const [x, y] = [box[0] + share(across) * box[2], box[1] + share(down) * box[3]];
    pen.fillStyle = "#8fb8ee";
    for (const end of [0, 1]) {
      pen.fillRect(x - 1, end * (height - 7), 2, 7);
      pen.fillRect(end * (width - 7), y - 1, 7, 2);
    }
  }
}
