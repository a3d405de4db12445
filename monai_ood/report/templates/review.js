// Going through the drawn cases one by one, and marking them.
class Review {
  constructor(root) {
    Object.assign(this, { root, viewer: new Viewer(root.querySelector(".viewer")), current: null });
    this.entries = DATA.cases.map((entry) => ({ ...entry, row: rowOf("cases", entry.rank - 1) }));
    this.entries.forEach((entry) => this.list(entry));
    this.further = this.find("[name=all]");
    this.further?.addEventListener("change", () => this.showList());
    this.compare = this.find("[name=compare]");
    this.compare?.addEventListener("change", () => this.reopen());
    root.querySelectorAll("[data-mark]").forEach((button) => button.addEventListener("click", () => this.mark(button.dataset.mark)));
    root.querySelectorAll("[data-move]").forEach((button) => button.addEventListener("click", () => this.move(Number(button.dataset.move))));
    addEventListener("marks", () => this.showMarks());
    addEventListener("keydown", (event) => this.onKey(event));
    this.showList();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get listed() {
    return this.entries.filter((entry) => !entry.item.hidden);
  }

  list(entry) {
    entry.item = add(this.find(".queue ol"), "li");
    const button = add(entry.item, "button", { onclick: () => this.open(entry) });
    if (entry.thumbnail) add(button, "img", { src: entry.thumbnail, alt: "", loading: "lazy" });
    const text = add(button, "span");
    add(text, "b", { textContent: entry.row.path.replace(/^.+(.{38})$/s, "…$1") });
    add(text, "span", { className: "note", textContent: `${entry.rank} · ${entry.row.reason ?? verdictOn(entry.row)} ` });
    entry.badge = add(text, "span");
  }

  showList() {
    const all = !this.further || this.further.checked;
    this.entries.forEach((entry) => (entry.item.hidden = !all && !isFlagged(entry.row) && entry.row.is_ood !== "undecided"));
    if (this.current?.item.hidden) this.start();
    this.showMarks();
  }

  start() {
    this.open(this.listed.find((entry) => !Marks.byRank[entry.rank]) ?? this.listed[0]);
  }

  showMarks() {
    for (const { badge, rank } of this.entries) {
      Object.assign(badge, { textContent: Marks.byRank[rank] ?? "", className: `mark ${Marks.byRank[rank] ?? ""}` });
    }
    const marked = this.listed.filter(({ rank }) => Marks.byRank[rank]).length;
    this.find(".progress").textContent = `${thousands(marked)} of ${thousands(this.listed.length)} marked`;
    for (const button of this.root.querySelectorAll("[data-mark]:not([data-mark=''])")) {
      button.ariaPressed = String(button.dataset.mark === Marks.byRank[this.current?.rank]);
    }
  }

  has(rank) {
    return this.entries.some((entry) => entry.rank === rank);
  }

  reveal(rank) {
    const entry = this.entries.find((own) => own.rank === rank);
    if (entry.item.hidden) this.further.click();
    this.open(entry);
    this.find(".desk").scrollIntoView();
  }

  open(entry, prepare) {
    const { row, item } = entry;
    this.current?.item.removeAttribute("aria-current");
    this.current = entry;
    item.ariaCurrent = "true";
    const queue = item.parentElement;
    queue.scrollTop = clamp(queue.scrollTop, item.offsetTop + 2 * item.offsetHeight - queue.clientHeight, item.offsetTop);
    Object.assign(this.find(".verdict"), { textContent: `${entry.rank} · ${verdictOn(row)}`, className: `verdict badge ${isFlagged(row) ? "alarm" : ""}` });
    this.find(".name").textContent = row.path;
    this.find(".why").textContent = entry.explanation ?? (row.p_value ? "It is not flagged." : "It does not stand out.");
    const facts = [row.p_value && `About ${Number((100 * row.p_value).toPrecision(2))}% of normal cases score as high (p = ${shown(row.p_value)})`];
    facts.push(row.kind && `true kind: ${row.kind}`, row.subject && `subject ${row.subject}`);
    facts.push(row.group && `group ${row.group}${row.rank_in_group ? `, where it ranks ${row.rank_in_group}` : ""}`);
    facts.push(row.nearest_class && `nearest class: ${row.nearest_class}`);
    this.find(".facts").textContent = facts.filter(Boolean).join(" · ");
    const typical = this.compare?.checked ? DATA.typical[entry.typical] : null;
    this.find(".lacks").textContent = [...entry.notes, typical && `The typical case is ${typical.name}.`].filter(Boolean).join(" ");
    this.showFindings(entry);
    this.showQuality(entry);
    this.showMarks();
    this.viewer.open(entry, typical, prepare);
  }

  reopen() {
    const { point, centre, zoom, window, layer, place, gain, withMap } = this.viewer.view ?? {};
    const state = { point, centre, zoom, window, layer, place, gain, withMap };
    this.open(this.current, (view) => zoom && Object.assign(view, state));
  }

  showFindings({ findings, rank }) {
    const list = this.find(".findings");
    list.replaceChildren();
    for (const { text, at } of findings) {
      const onclick = () => this.viewer.change((view) => view.goTo(at));
      add(add(list, "li"), at === null ? "span" : "button", { textContent: text, onclick: at === null ? null : onclick });
    }
    const field = fields?.holding(rank) ?? -1;
    if (field >= 0) add(add(list, "li"), "button", { textContent: "Show it in its field", onclick: () => fields.reveal(field, rank) });
    this.find(".no-findings").hidden = findings.length > 0 || field >= 0;
  }

  showQuality({ quality }) {
    const body = this.find(".quality tbody");
    body.replaceChildren();
    for (const [name, value, low, high] of quality) {
      const line = add(body, "tr", { className: value < low || value > high ? "alarm" : "" });
      add(line, "td", { className: "text", textContent: name });
      for (const text of [shown(value), `${shown(low)} to ${shown(high)}`]) add(line, "td", { textContent: text });
    }
    this.find(".quality").hidden = !quality.length;
  }

  mark(mark) {
    Marks.set(this.current.rank, mark);
    if (mark) this.move(1);
  }

  move(way) {
    const next = this.listed[this.listed.indexOf(this.current) + way];
    if (next) this.open(next);
  }

  nextFinding() {
    const places = this.current.findings.filter(({ at }) => at !== null);
    const isOpen = (view, { at }) => String(at) === String(view.point ?? view.place);
    if (places.length) this.viewer.change((view) => view.goTo(places[(places.findIndex((own) => isOpen(view, own)) + 1) % places.length].at));
  }

  // A key must never mark a case that the reader cannot see, or while they type.
  onKey(event) {
    const { top, bottom } = this.viewer.panes.getBoundingClientRect();
    const isTyping = event.target.matches?.("input[type=search]") || (event.target.matches?.("input[type=range], select") && event.key.startsWith("Arrow"));
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping || bottom < 80 || top > innerHeight - 80) return;
    const marking = (mark) => () => event.repeat || this.mark(mark);
    const pressing = (name) => () => this.viewer.tool(name)?.click();
    const stepping = (way) => this.find("canvas:hover, canvas:focus") && (() => this.viewer.change((view) => view.step(way)));
    const action = {
      n: marking("normal"), a: marking("abnormal"), u: marking("unsure"), x: marking(""),
      arrowright: () => this.move(1), arrowleft: () => this.move(-1), arrowup: stepping(-1), arrowdown: stepping(1),
      m: pressing("map"), c: pressing("compare"), f: () => this.nextFinding(),
      "+": pressing("closer"), "=": pressing("closer"), "-": pressing("further"), 0: pressing("reset"),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function verdictOn(row) {
  if (row.is_ood === "undecided") return "undecided";
  return `${isFlagged(row) ? "" : "not "}${"suspect" in row ? "a suspect" : "flagged"}`;
}
