// Sorts and filters the report's tables, and draws the chosen path. All else is HTML and CSS.
// The address holds all state, so a link, a reload and Back show the same: tables in its query, the path in its fragment.
"use strict";

/**
 * Browsers refuse a burst of changes, as when a key is held, so only the last of one is tried again.
 * @param {(address: URL) => void} change
 */
function remember(change) {
  const address = new URL(location.href);
  change(address);
  clearTimeout(retry);
  try {
    history.replaceState(null, "", address);
  } catch {
    retry = setTimeout(() => remember(change), 1000);
  }
}
let retry = 0;

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 * @param {number} direction
 */
function sortBy(table, heading, direction) {
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const body = table.tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, number: Number(cell.dataset.key), text: cell.textContent ?? "", name: row.cells[0].textContent ?? "" };
  });
  keyed.sort(
    (one, other) =>
      direction * (one.number - other.number || collator.compare(one.text, other.text)) || collator.compare(one.name, other.name),
  );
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

/** @param {Element} section */
function setUpTable(section) {
  const [table, search] = [section.querySelector("table"), section.querySelector("input")];
  if (!table || !search) return;
  const [query, filterKey, sortKey] = [new URLSearchParams(location.search), section.id, `${section.id}-by`];
  search.value = query.get(filterKey) ?? "";
  if (search.value) filter(table, search.value);
  search.addEventListener("input", () => {
    filter(table, search.value);
    remember(({ searchParams }) => (search.value ? searchParams.set(filterKey, search.value) : searchParams.delete(filterKey)));
  });
  for (const heading of table.rows[0].cells) {
    const orderOf = (/** @type {number} */ direction) => `${direction < 0 ? "-" : ""}${heading.textContent}`;
    for (const direction of [1, -1]) if (query.get(sortKey) === orderOf(direction)) sortBy(table, heading, direction);
    heading.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      sortBy(table, heading, direction);
      remember(({ searchParams }) => searchParams.set(sortKey, orderOf(direction)));
    });
  }
}

/**
 * Gives a class to these elements, and to no others.
 * @param {string} name
 * @param {Iterable<Element | null>} elements
 */
function mark(name, elements) {
  for (const element of document.querySelectorAll(`.${name}`)) element.classList.remove(name);
  for (const element of elements) element?.classList.add(name);
}

/** @param {string} name */
const blockNamed = (name) => document.getElementById(`b${name}`);
/** @param {Element | null} block */
const rowsOf = (block) =>
  Array.from(new Set(block?.getAttribute("data-lines")?.split(" ")), (line) => document.getElementById(`L${line}`)).filter((row) => row !== null);
/** @param {HTMLInputElement} choice */
const blocksOf = (choice) => choice.value.split(" ").filter(Boolean);
/** @param {HTMLInputElement} choice */
const directionsOf = (choice) => {
  const next = choice.closest("label")?.nextElementSibling;
  return next?.matches(".directions") ? next : null;
};

/**
 * Marks a path's blocks, ways and lines, and the lines that its reason cites. Each line gets the steps that are on it.
 * @param {HTMLInputElement} choice
 */
function draw(choice) {
  const blocks = blocksOf(choice);
  const ways = new Set(blocks.slice(1).map((block, index) => `${blocks[index]}-${block}`));
  /** @type {Map<Element, number[]>} */
  const steps = new Map();
  blocks.forEach((name, index) => rowsOf(blockNamed(name)).forEach((row) => steps.set(row, [...(steps.get(row) ?? []), index + 1])));
  const taken = Array.from(document.querySelectorAll("[data-way]")).filter((way) => ways.has(way.getAttribute("data-way") ?? ""));
  mark("chosen", [...blocks.map(blockNamed), ...taken, ...steps.keys()]);
  for (const heading of document.querySelectorAll("[data-steps]")) heading.removeAttribute("data-steps");
  for (const [row, numbers] of steps) {
    row.querySelector("th")?.setAttribute("data-steps", numbers.slice(0, 2).join(" ") + (numbers.length > 2 ? "…" : ""));
  }
  const citations = [choice.closest("label"), directionsOf(choice)].flatMap((part) => [...(part?.querySelectorAll("a[href^='#L']") ?? [])]);
  mark("cited", citations.map(targetOf));
}

/** @param {Element} link */
const targetOf = (link) => document.getElementById(link.getAttribute("href")?.slice(1) ?? "");

/**
 * Brings an element into its pane, unless it can be seen there already.
 * @param {Element | null | undefined} element
 */
function reveal(element) {
  const pane = element?.closest(".panel, .choices");
  if (!element || !pane) return;
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.right > outer.right) pane.scrollLeft += inner.left - outer.left - outer.width / 2;
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} stepper
 */
function setUpPaths(form, stepper) {
  const choices = Array.from(form.querySelectorAll("input"));
  const [[back, forward], status] = [stepper.querySelectorAll("button"), stepper.querySelector("output")];
  let [chosen, step] = [choices[0], 0];
  if (!chosen || !status) return;
  stepper.removeAttribute("hidden");

  /** Step 0 is the whole path. */
  const show = (/** @type {HTMLInputElement} */ choice, /** @type {number} */ wanted) => {
    if (choice !== chosen || !document.querySelector(".chosen")) draw(choice);
    const blocks = blocksOf(choice);
    [chosen, step, choice.checked] = [choice, Math.max(0, Math.min(wanted, blocks.length)), true];
    const block = blockNamed(blocks[Math.max(step - 1, 0)]);
    const [rows, way] = [rowsOf(block), `${blocks[step - 1]}-${blocks[step]}`];
    const direction = directionsOf(choice)?.querySelector(`[data-edge="${way}"]`) ?? null;
    mark("current", step > 0 ? [block, ...rows, direction] : []);
    const place = rows.length > 0 ? `, line ${rows.at(-1)?.id.slice(1)}` : "";
    const condition = direction ? `: ${direction.lastElementChild?.textContent}` : "";
    status.value = step > 0 ? `Step ${step} of ${blocks.length}${place}${condition}` : `${blocks.length} step${blocks.length === 1 ? "" : "s"}`;
    [back.ariaDisabled, forward.ariaDisabled] = [String(step === 0), String(step === blocks.length)];
    [block, direction, step > 0 ? rows.at(-1) : (document.querySelector(".cited") ?? rows[0])].forEach(reveal);
  };
  const go = (/** @type {HTMLInputElement} */ choice, /** @type {number} */ wanted) => {
    show(choice, wanted);
    remember((address) => (address.hash = `${choice.dataset.name}${step > 0 ? `/${step}` : ""}`));
  };
  const restore = () => {
    const [name, wanted] = location.hash.slice(1).split("/");
    show(choices.find((choice) => choice.dataset.name === name) ?? choices[0], Math.trunc(Number(wanted)) || 0);
    reveal(step > 0 ? (form.querySelector(".current") ?? chosen) : chosen);
    reveal(document.querySelector("tr:target"));
  };

  for (const choice of choices) choice.addEventListener("change", () => go(choice, 0));
  back.addEventListener("click", () => go(chosen, step - 1));
  forward.addEventListener("click", () => go(chosen, step + 1));
  document.addEventListener("keydown", ({ key, ctrlKey, altKey, metaKey }) => {
    if ((key === "n" || key === "p") && !(ctrlKey || altKey || metaKey)) go(chosen, step + (key === "n" ? 1 : -1));
  });
  form.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    const [edge, blocks] = [target.closest("[data-edge]")?.getAttribute("data-edge"), blocksOf(chosen)];
    if (edge) go(chosen, 1 + blocks.findIndex((block, index) => `${block}-${blocks[index + 1]}` === edge));
    const cited = target.closest("a[href^='#']")?.closest("label")?.querySelector("input");
    if (cited) go(cited, 0);
  });
  // A link within the page must not take the path out of the address.
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='#']") : null;
    const target = link && targetOf(link);
    if (!target) return;
    event.preventDefault();
    target.tabIndex = -1;
    reveal(target);
    target.focus();
  });
  addEventListener("hashchange", restore);
  restore();
}

document.querySelectorAll("section.table").forEach(setUpTable);
for (const button of document.querySelectorAll(".branches > button")) {
  button.addEventListener("click", () => (button.ariaExpanded = String(button.ariaExpanded !== "true")));
}
document.querySelector("svg")?.addEventListener("click", ({ target }) => {
  if (target instanceof Element) reveal(rowsOf(target.closest(".block"))[0]);
});
const [form, stepper] = [document.querySelector("form"), document.querySelector(".stepper")];
if (form && stepper) setUpPaths(form, stepper);
