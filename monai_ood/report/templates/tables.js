// Only one page of rows is ever in the document, so that long tables open at once.
const byText = new Intl.Collator("en", { numeric: true }).compare;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(-most / 2)}` : text);
const asPath = (text) => text.toLowerCase().normalize().replaceAll("\\", "/");

// A pasted path may come with spaces, quotes, backslashes or as a URL.
function queryOf(typed) {
  let text = typed.trim().replace(/^(["'])(.*)\1$/, "$2").trim();
  try {
    if (text.startsWith("file://")) text = decodeURIComponent(text.slice(7)).replace(/^\/(?=[a-z]:)/i, "");
  } catch {} // then the % is part of the name
  return asPath(text).replace(/^\.\//, "");
}

// `opener` gives for a row's index what a click on its name does, if anything.
function setUpTable(listing, opener, rowsAPage = 25) {
  const name = listing.dataset.table;
  const { names, columns, total } = DATA.tables[name];
  const rows = DATA.tables[name].rows.map((cells, index) => ({ cells, index }));
  const find = (selector) => listing.querySelector(selector);
  const isText = names.map((_, column) => rows.some(({ cells }) => typeof cells[column] === "string"));
  const flag = names.findIndex((own) => own === "is_ood" || own === "suspect");
  const path = names.findIndex((own) => own === "path" || own === "worst_case");
  const hasMarks = name === "cases" && DATA.cases.length > 0;
  let sorted = rows;
  let page = 0;

  function addRow({ cells, index }) {
    const line = add(find("tbody"), "tr", { className: cells[flag] === true ? "alarm" : "" });
    cells.forEach((value, column) => {
      const cell = add(line, "td", { className: isText[column] ? "text" : "" });
      const onclick = names[column] === "path" && opener?.(index);
      (onclick ? add(cell, "button", { onclick }) : cell).textContent = shortened(shown(value), 240);
    });
    if (hasMarks) add(add(line, "td"), "span", { className: `mark ${Marks.byRank[index + 1] ?? ""}`, textContent: Marks.byRank[index + 1] ?? "" });
  }

  function matches({ cells, index }, query) {
    if (cells.some((value) => typeof value === "string" && asPath(value).includes(query))) return true;
    if (!query.includes("/") || typeof cells[path] !== "string") return false;
    const whole = asPath(DATA.folder + cells[path]);
    const absolute = name === "cases" ? asPath(DATA.marks.rows[index]?.[0] ?? "") : "";
    return `${whole}/`.includes(query) || `${absolute}/`.includes(query) || query.endsWith(`/${whole}`);
  }

  function show(wanted) {
    const query = queryOf(find("input[type=search]").value);
    const onlyFlagged = find("input[type=checkbox]")?.checked;
    const kept = sorted.filter((row) => (!onlyFlagged || row.cells[flag] === true) && (!query || matches(row, query)));
    page = wanted;
    const first = page * rowsAPage;
    const last = Math.min(first + rowsAPage, kept.length);
    find("tbody").replaceChildren();
    kept.slice(first, last).forEach(addRow);
    const position = kept.length ? `${thousands(first + 1)}–${thousands(last)} of ${thousands(kept.length)}` : "No match";
    const rest = total > rows.length ? `; ${thousands(total - rows.length)} more are in the CSV` : "";
    find(".position").textContent = position + rest;
    find(".previous").disabled = page === 0;
    find(".next").disabled = last === kept.length;
  }

  function sortBy(heading, column) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    find("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = isText[column] ? (a, b) => byText(shown(a), shown(b)) : (a, b) => a - b;
    const filled = rows.filter(({ cells }) => cells[column] !== null);
    filled.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
    sorted = filled.concat(rows.filter(({ cells }) => cells[column] === null));
    show(0);
  }

  columns.forEach(([title, meaning], column) => {
    const heading = add(find("thead tr"), "th", { className: isText[column] ? "text" : "", title: meaning });
    add(heading, "button", { textContent: title, onclick: () => sortBy(heading, column) });
  });
  if (hasMarks) {
    add(find("thead tr"), "th", { textContent: "Your mark" });
    addEventListener("marks", () => show(page));
  }
  listing.querySelectorAll("input").forEach((input) => input.addEventListener("input", () => show(0)));
  find(".previous").addEventListener("click", () => show(page - 1));
  find(".next").addEventListener("click", () => show(page + 1));
  show(0);
}
