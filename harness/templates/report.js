// Sorts, filters and unpacks the cases of the HTML report.
// @ts-check
"use strict";

const list = /** @type {HTMLElement} */ (document.getElementById("cases"));
const filter = /** @type {HTMLFormElement} */ (document.getElementById("filter"));
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const shown = /** @type {HTMLOutputElement} */ (document.getElementById("shown"));
const cases = Array.from(list.querySelectorAll("details"));
const texts = new Map(cases.map((row) => [row, summary(row)]));
const sorters = Array.from(document.querySelectorAll("button"));
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLDetailsElement} row
 * @returns {string} The text that the filter searches.
 */
function summary(row) {
  const cells = Array.from(row.firstElementChild?.children ?? [], (cell) => cell.textContent);
  return cells.join(" ").toLowerCase();
}

/** @returns {void} */
function showMatching() {
  const boxes = Array.from(filter.querySelectorAll("input"));
  const verdicts = boxes.filter((box) => box.checked).map((box) => box.value);
  const wanted = search.value.toLowerCase();
  for (const [row, text] of texts) {
    row.hidden = !text.includes(wanted) || !verdicts.includes(row.dataset.verdict ?? "");
  }
  shown.value = `${cases.filter((row) => !row.hidden).length} of ${cases.length}`;
}

/**
 * @param {HTMLButtonElement} sorter
 * @returns {void}
 */
function sortBy(sorter) {
  const key = sorter.dataset.key ?? "";
  const order = sorter.dataset.order === "1" ? -1 : 1;
  sorters.forEach((other) => delete other.dataset.order);
  sorter.dataset.order = String(order);
  cases.sort((a, b) => order * collator.compare(a.dataset[key] ?? "", b.dataset[key] ?? ""));
  list.replaceChildren(...cases);
}

/**
 * @param {string} packed Markup, compressed with gzip and written in Base64.
 * @returns {Promise<string>}
 */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

/**
 * Unpacks a case if need be, and scrolls its sources to the first line that needs attention.
 * @param {HTMLDetailsElement} row
 * @returns {Promise<void>}
 */
async function reveal(row) {
  const body = /** @type {HTMLElement} */ (row.lastElementChild);
  const { packed } = body.dataset;
  if (packed) {
    delete body.dataset.packed;
    body.innerHTML = await unpack(packed);
  }
  for (const source of body.querySelectorAll(".sources pre")) {
    const mark = source.querySelector(".blamed") ?? source.querySelector(".unreached");
    if (mark instanceof HTMLElement) source.scrollTop = mark.offsetTop - source.clientHeight / 3;
  }
}

filter.addEventListener("input", showMatching);
filter.addEventListener("submit", (event) => event.preventDefault());
sorters.forEach((sorter) => sorter.addEventListener("click", () => sortBy(sorter)));
cases.forEach((row) => row.addEventListener("toggle", () => row.open && reveal(row)));
// A reader may have begun while a large page was loading.
showMatching();
cases.filter((row) => row.open).forEach(reveal);
