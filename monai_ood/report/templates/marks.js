// The reader's marks, by rank. They are kept in the browser, and saved as a CSV for `fit` and `evaluate`.
const Marks = {
  key: `monai-ood marks ${DATA.marks.id}`,
  byRank: {},
  areKept: true,
  areSaved: true,

  load() {
    try {
      this.byRank = JSON.parse(localStorage.getItem(this.key)) ?? {};
    } catch {
      this.areKept = false;
    }
    dispatchEvent(new Event("marks"));
  },

  set(rank, mark) {
    if (mark) this.byRank[rank] = mark;
    else delete this.byRank[rank];
    this.areSaved = false;
    try {
      localStorage.setItem(this.key, JSON.stringify(this.byRank));
    } catch {
      this.areKept = false;
    }
    dispatchEvent(new Event("marks"));
  },

  // Each is { cells, kind, marked }. Cases that share a row, as the blocks of a recording do, give it their worst kind.
  rows(withUnmarked) {
    const gravity = (kind) => ({ normal: 0, unsure: 1 })[kind] ?? 2;
    const byCells = new Map();
    DATA.marks.rows.forEach((cells, index) => {
      const [mark, known] = [this.byRank[index + 1], DATA.marks.kinds[index]];
      if (!cells || !(mark || withUnmarked)) return;
      const keepsItsKind = known && (!mark || (mark === "abnormal" && gravity(known) === 2));
      const kind = keepsItsKind ? known : (mark ?? "normal");
      const earlier = byCells.get(JSON.stringify(cells));
      if (!earlier || gravity(kind) > gravity(earlier.kind)) byCells.set(JSON.stringify(cells), { cells, kind, marked: !!mark });
    });
    return [...byCells.values()];
  },

  save(withUnmarked) {
    const { names } = DATA.marks;
    const quoted = (cell) => (/[",;\t|\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
    const lines = this.rows(withUnmarked).map(({ cells, kind, marked }) => {
      const [image, ...rest] = cells.map((cell, column) => (names[column] === "mask" && kind === "normal" ? "" : cell));
      return [image, kind, String(marked), ...rest];
    });
    const text = [[names[0], "kind", "marked", ...names.slice(1)], ...lines].map((line) => `${line.map(quoted).join(",")}\r\n`);
    const link = document.createElement("a");
    // The mark at its start tells spreadsheets that it is UTF-8.
    link.href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
    link.download = "marks.csv";
    link.click();
    this.areSaved = true;
  },
};

function setUpSaving(panel) {
  const unmarked = panel.querySelector("input");
  function describe() {
    const rows = Marks.rows(unmarked.checked);
    const number = (wanted) => thousands(rows.filter(wanted).length);
    const normal = (marked) => number((row) => row.kind === "normal" && row.marked === marked);
    const parts = [`${number((row) => !["normal", "unsure"].includes(row.kind))} abnormal`, `${normal(true)} marked normal`];
    if (unmarked.checked) parts.push(`${normal(false)} taken as normal`);
    parts.push(`${number((row) => row.kind === "unsure")} unsure`);
    panel.querySelector(".contents").textContent = `The file will have ${parts.join(", ")}.`;
    panel.querySelector("button").disabled = !rows.length;
    panel.querySelector(".not-kept").hidden = Marks.areKept;
  }
  addEventListener("marks", describe);
  unmarked.addEventListener("change", describe);
  panel.querySelector("button").addEventListener("click", () => Marks.save(unmarked.checked));
}

addEventListener("storage", () => Marks.load()); // the same page in another tab
addEventListener("beforeunload", (event) => Marks.areKept || Marks.areSaved || event.preventDefault());
