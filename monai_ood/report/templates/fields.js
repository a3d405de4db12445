// Microscope fields, with each cell boxed in its place.
class Fields {
  constructor(root) {
    Object.assign(this, { root, viewer: new Viewer(root.querySelector(".viewer")) });
    this.open(0);
  }

  holding(rank) {
    return DATA.fields.findIndex((field) => field.boxes.some((box) => box[0] === rank));
  }

  reveal(place, rank) {
    this.open(place, rank);
    this.root.querySelector(".case").scrollIntoView();
  }

  open(place, chosen) {
    const [field, row] = [DATA.fields[place], rowOf("fields", place)];
    const find = (selector) => this.root.querySelector(selector);
    Object.assign(find(".verdict"), { textContent: row.verdict, className: `verdict badge ${isFlagged(row) ? "alarm" : ""}` });
    find(".name").textContent = row.path;
    find(".why").textContent = field.explanation;
    find(".lacks").textContent = field.notes.join(" ");
    this.viewer.open(field, null, (view) => {
      const { shrink, shape } = view.own;
      const least = Math.max(...shape) / 150; // a cell on a slide is smaller than a pixel of its overview
      view.boxes = field.boxes.flatMap(([rank, x, y, side, flagged, stained]) => {
        const box = { rank, x: x / shrink, y: y / shrink, side: Math.max(least, side / shrink), dash: [] };
        const boxes = [{ ...box, colour: flagged ? "#e8112d" : "#1c7c3c", lineWidth: flagged ? 3 : 1 }];
        if (stained) boxes.push({ ...box, side: 0.88 * box.side, colour: "#0a58ff", lineWidth: 2, dash: [4, 4] });
        if (rank === chosen) boxes.push({ ...box, side: 1.14 * box.side, colour: "#000", lineWidth: 2 });
        return boxes;
      });
      const own = view.boxes.find((box) => box.rank === chosen);
      if (own) view.goTo([0, own.y, own.x]);
      view.onClick = (x, y) => {
        const distance = (box) => Math.max(Math.abs(box.x - x), Math.abs(box.y - y)) / box.side;
        const [nearest] = view.boxes.filter((box) => distance(box) < 0.5 && review?.has(box.rank)).sort((a, b) => distance(a) - distance(b));
        if (nearest) review.reveal(nearest.rank);
      };
    });
  }
}
