// Sorts and filters the cases of the HTML report, which can be read without this.
// @ts-check
"use strict";

const list = /** @type {HTMLElement} */ (document.getElementById("cases"));
const filter = /** @type {HTMLFormElement} */ (document.getElementById("filter"));
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const cases = Array.from(list.querySelectorAll("details"));
const sorters = Array.from(document.querySelectorAll("button"));
const collator = new Intl.Collator("en", { numeric: true });

/** @returns {void} */
function showMatching() {
  const boxes = Array.from(filter.querySelectorAll("input"));
  const verdicts = boxes.filter((box) => box.checked).map((box) => box.value);
  const wanted = search.value.toLowerCase();
  for (const row of cases) {
    const { name = "", verdict = "" } = row.dataset;
    row.hidden = !verdicts.includes(verdict) || !name.toLowerCase().includes(wanted);
  }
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

filter.addEventListener("input", showMatching);
filter.addEventListener("submit", (event) => event.preventDefault());
sorters.forEach((sorter) => sorter.addEventListener("click", () => sortBy(sorter)));
