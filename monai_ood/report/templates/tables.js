// Only one page of rows is ever in the document, so that long tables open at once. Cells are set as text, never as HTML.
"use strict";
const ROWS_A_PAGE = 25;
const TABLES = JSON.parse(document.getElementById("tables").textContent);
const byText = new Intl.Collator("en", { numeric: true }).compare;
const thousands = (number) => number.toLocaleString("en");

function shown(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "";
  return Number.isInteger(value) || Math.abs(value) >= 1000 ? thousands(Math.round(value)) : value.toPrecision(3);
}

function setUp(listing) {
  const { names, titles, rows, total } = TABLES[listing.dataset.table];
  const find = (selector) => listing.querySelector(selector);
  const isText = names.map((_, column) => rows.some((row) => typeof row[column] === "string"));
  const flag = names.findIndex((name) => name === "is_ood" || name === "suspect");
  let sorted = rows;
  let page = 0;

  function addRow(row) {
    const line = find("tbody").insertRow();
    line.classList.toggle("alarm", row[flag] === true);
    row.forEach((value, column) => {
      let cell = line.insertCell();
      cell.classList.toggle("text", isText[column]);
      if (names[column] === "path" && names[0] === "rank" && document.getElementById(`rank-${row[0]}`)) {
        cell = cell.appendChild(document.createElement("a"));
        cell.href = `#rank-${row[0]}`;
      }
      cell.textContent = shown(value);
    });
  }

  function show(wanted) {
    const query = find("input").value.toLowerCase();
    const matches = (value) => typeof value === "string" && value.toLowerCase().includes(query);
    const kept = query ? sorted.filter((row) => row.some(matches)) : sorted;
    page = wanted;
    const first = page * ROWS_A_PAGE;
    const last = Math.min(first + ROWS_A_PAGE, kept.length);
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
    const compare = isText[column] ? byText : (a, b) => a - b;
    const filled = rows.filter((row) => row[column] !== null);
    filled.sort((a, b) => sign * compare(a[column], b[column]));
    sorted = filled.concat(rows.filter((row) => row[column] === null));
    show(0);
  }

  titles.forEach((title, column) => {
    const heading = find("thead tr").appendChild(document.createElement("th"));
    heading.classList.toggle("text", isText[column]);
    heading.appendChild(document.createElement("button")).textContent = title;
    heading.addEventListener("click", () => sortBy(heading, column));
  });
  find("input").addEventListener("input", () => show(0));
  find(".previous").addEventListener("click", () => show(page - 1));
  find(".next").addEventListener("click", () => show(page + 1));
  find(".tools").style.display = total > 10 ? "" : "none";
  show(0);
}

document.querySelectorAll(".listing").forEach(setUp);
