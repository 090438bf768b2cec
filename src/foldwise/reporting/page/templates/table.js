"use strict";
// The table of candidates. A column's cells are numbers, or codes into its sorted texts, so
// comparing cells sorts either kind. Only one page of rows is ever in the document.
const PAGE = 20;
const LONG = 32;
const element = (id) => document.getElementById(id);
const columns = JSON.parse(element("columns").textContent);
const everyRow = columns[0].cells.map((_, row) => row);
const view = { column: columns[0], direction: 1, start: 0, rows: everyRow };

function text(column, row) {
  const cell = column.cells[row];
  return cell === null ? "" : column.texts ? column.texts[cell] : String(cell);
}

function named(name) {
  return columns.find((column) => column.title.toLowerCase() === name);
}

function matcher(word) {
  const [, name, sign, wanted] = word.match(/^(.+?)(<=|>=|[<>=])(.*)$/) ?? [];
  const column = named(name);
  if (!column) {
    return (row) => columns.some((each) => text(each, row).toLowerCase().includes(word));
  }
  const numeric = (value) => (value === "" ? NaN : Number(value.replaceAll(",", "")));
  return (row) => {
    const value = text(column, row).toLowerCase();
    const gap = value === wanted ? 0 : numeric(value) - numeric(wanted);
    return wanted === "" || sign.includes({ "-1": "<", 0: "=", 1: ">" }[Math.sign(gap)]);
  };
}

function select() {
  const closeUp = (all, name, sign) => (named(name) ? name + sign : all);
  const query = element("filter").value.toLowerCase().replace(/(\S+?)\s*([<>]=?|=)\s*/g, closeUp);
  const matchers = query.split(/\s+/).filter(Boolean).map(matcher);
  const cells = view.column.cells;
  const empty = (row) => cells[row] === null;
  view.rows = everyRow
    .filter((row) => matchers.every((matches) => matches(row)))
    .sort((a, b) => empty(a) - empty(b) || view.direction * (cells[a] - cells[b]));
  show(0);
}

function fill(node, content) {
  node.textContent = content;
  node.classList.toggle("long", content.length > LONG);
}

function show(start) {
  if (start < 0 || (start > 0 && start >= view.rows.length)) return;
  view.start = start;
  const page = view.rows.slice(start, start + PAGE);
  const body = element("table").tBodies[0];
  body.replaceChildren();
  for (const row of page) {
    const line = body.insertRow();
    line.classList.toggle("winner", row === 0);
    for (const column of columns) fill(line.insertCell(), text(column, row));
  }
  const [first, last, all] = [start + 1, start + page.length, view.rows.length].map((n) =>
    n.toLocaleString("en"),
  );
  element("shown").textContent = page.length ? `${first} to ${last} of ${all}` : "No row matches";
  // A button that is really disabled would drop the keyboard's focus.
  element("previous").setAttribute("aria-disabled", start === 0);
  element("next").setAttribute("aria-disabled", start + PAGE >= view.rows.length);
}

function sortBy(column, heading) {
  view.direction = view.column === column ? -view.direction : 1;
  view.column = column;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
  select();
}

const headings = element("table").tHead.rows[0];
for (const column of columns) {
  const heading = headings.appendChild(document.createElement("th"));
  const button = heading.appendChild(document.createElement("button"));
  heading.scope = "col";
  fill(button, column.title);
  button.addEventListener("click", () => sortBy(column, heading));
}
headings.cells[0].setAttribute("aria-sort", "ascending");
element("filter").addEventListener("input", select);
element("previous").addEventListener("click", () => show(view.start - PAGE));
element("next").addEventListener("click", () => show(view.start + PAGE));
select();
