// A view with its tools. `data-for` on a tool names the kinds of case that it serves.
class Viewer {
  constructor(root) {
    Object.assign(this, { root, view: null, opened: 0, panes: root.querySelector(".panes") });
    const tool = (name) => root.querySelector(`[name=${name}]`);
    const on = (name, type, change) => tool(name)?.addEventListener(type, () => this.change(change));
    this.tool = tool;
    on("closer", "click", (view) => view.zoomBy(1.5));
    on("further", "click", (view) => view.zoomBy(1 / 1.5));
    on("reset", "click", (view) => view.reset());
    on("taller", "click", (view) => view.step(-1));
    on("flatter", "click", (view) => view.step(1));
    on("map", "change", (view) => (view.withMap = this.wantsMap = tool("map").checked));
    on("heat", "change", (view) => (view.withHeat = this.wantsHeat = tool("heat").checked));
    on("preset", "change", (view) => (view.window = view.presets.get(tool("preset").value) ?? view.window));
    on("layer", "change", (view) => {
      const shares = view.relativeWindow;
      view.layer = tool("layer").selectedIndex;
      view.relativeWindow = shares;
      this.listPresets();
    });
    for (const name of ["level", "width"]) {
      on(name, "input", (view) => (view.relativeWindow = [tool("level").valueAsNumber, 2 ** tool("width").valueAsNumber]));
    }
    addEventListener("resize", () => this.view?.draw());
  }

  change(change) {
    if (!this.view) return;
    change(this.view);
    this.view.draw();
  }

  // Until it is decoded the panes are blank, so that no case is judged by the picture of the one before.
  async open(entry, typical, prepare = () => {}) {
    const turn = ++this.opened;
    this.view = null;
    this.root.ariaBusy = "true";
    const pixels = entry.pixels === null ? null : pixelsOf(entry);
    const other = typical && typical.pixels !== null ? pixelsOf(typical) : null;
    const made = pixels && (await (pixels.stretches ? TraceView : SliceView).open(this.panes, pixels, other));
    if (turn !== this.opened) return;
    this.panes.replaceChildren();
    if (made) this.show(made(), pixels, prepare);
    this.root.ariaBusy = "false";
  }

  show(view, pixels, prepare) {
    const kinds = pixels.stretches ? ["traces", "map"] : ["images"];
    if (pixels.mapped || pixels.shrink) kinds.push("map");
    if (pixels.mapped) kinds.push("heat");
    if (pixels.levels?.length > 1) kinds.push("layers");
    this.root.querySelectorAll("[data-for]").forEach((tool) => (tool.hidden = !kinds.includes(tool.dataset.for)));
    this.view = view;
    view.withMap = this.wantsMap !== false && pixels.map_first !== false;
    view.withHeat = this.wantsHeat ?? !pixels.colour; // it would falsify a stain
    view.onDraw = () => this.showState();
    this.tool("layer").replaceChildren(...(pixels.levels ?? []).map((_, layer) => new Option(`Channel ${layer + 1}`)));
    if (view.presets) this.listPresets();
    prepare(view);
    view.draw();
  }

  listPresets() {
    this.tool("preset").replaceChildren(...[...this.view.presets.keys(), "Own"].map((name) => new Option(name)));
  }

  showState() {
    const { view, tool } = this;
    [tool("map").checked, tool("heat").checked] = [view.withMap, view.withHeat];
    tool("heat").disabled = !view.withMap;
    if (!view.presets) return;
    const [level, width] = view.relativeWindow;
    [tool("level").value, tool("width").value] = [level, Math.log2(width)];
    const isSet = ([, window]) => window.every((end, side) => Math.abs(end - view.window[side]) < 1e-6 * (window[1] - window[0]));
    tool("preset").value = [...view.presets].find(isSet)?.[0] ?? "Own";
  }
}
