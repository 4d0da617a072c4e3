// Sorts and filters the report's tables, and draws the chosen path. All else is HTML and CSS.
"use strict";

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const body = table.tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, number: Number(cell.dataset.key), text: cell.textContent ?? "" };
  });
  keyed.sort((one, other) => direction * (one.number - other.number || collator.compare(one.text, other.text)));
  body.replaceChildren();
  keyed.forEach(({ row }) => body.append(row));
}

/**
 * @param {HTMLTableElement} table
 * @param {string} wanted
 */
function filter(table, wanted) {
  for (const row of table.tBodies[0].rows) {
    const names = `${row.cells[0].textContent} ${row.querySelector(".place")?.textContent ?? ""}`;
    row.hidden = !names.toLowerCase().includes(wanted.toLowerCase());
  }
}

/**
 * Marks a path's blocks, ways and lines, and gives each line the steps at which the path is there.
 * @param {string[]} blocks
 */
function draw(blocks) {
  for (const element of document.querySelectorAll(".chosen")) {
    element.classList.remove("chosen");
    element.querySelector("th")?.removeAttribute("data-steps");
  }
  const ways = new Set(blocks.slice(1).map((block, index) => `${blocks[index]}-${block}`));
  for (const element of document.querySelectorAll("[data-way]")) {
    element.classList.toggle("chosen", ways.has(element.getAttribute("data-way") ?? ""));
  }
  /** @type {Map<string, number[]>} */
  const steps = new Map();
  blocks.forEach((name, index) => {
    const block = document.getElementById(`b${name}`);
    block?.classList.add("chosen");
    for (const line of new Set(block?.dataset.lines?.split(" "))) {
      steps.set(line, [...(steps.get(line) ?? []), index + 1]);
    }
  });
  for (const [line, numbers] of steps) {
    const row = document.getElementById(`L${line}`);
    row?.classList.add("chosen");
    row?.querySelector("th")?.setAttribute("data-steps", numbers.slice(0, 2).join(" ") + (numbers.length > 2 ? "…" : ""));
  }
}

/**
 * Brings an element to the middle of its pane, unless it can be seen there already.
 * @param {Element | null} element
 */
function reveal(element) {
  const pane = element?.closest(".panel");
  if (!element || !pane) return;
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.right > outer.right) pane.scrollLeft += inner.left - outer.left - outer.width / 2;
}

/** @param {Element | null} block */
function revealLines(block) {
  reveal(document.getElementById(`L${block?.getAttribute("data-lines")?.split(" ")[0]}`));
}

for (const section of document.querySelectorAll("section.table")) {
  const [table, search] = [section.querySelector("table"), section.querySelector("input")];
  if (!table || !search) continue;
  search.addEventListener("input", () => filter(table, search.value));
  for (const heading of table.rows[0].cells) heading.addEventListener("click", () => sortBy(table, heading));
}

for (const choice of document.querySelectorAll("input")) {
  if (choice.type !== "radio") continue;
  choice.addEventListener("change", () => {
    const blocks = choice.value.trim().split(" ");
    const start = document.getElementById(`b${blocks[0]}`);
    draw(blocks);
    reveal(start);
    revealLines(start);
  });
}
document.querySelector("svg")?.addEventListener("click", ({ target }) => {
  if (target instanceof Element) revealLines(target.closest(".block"));
});
document.querySelector("form")?.querySelector("input")?.click();
