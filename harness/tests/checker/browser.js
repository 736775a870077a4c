// Uses the HTML report as a reader would, and logs what it then shows. browser.rs adds it to a page.
// @ts-check
"use strict";

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/** @returns {(string | undefined)[]} */
const visible = () => all("#cases > details").filter((row) => row.checkVisibility()).map((row) => row.dataset.name);

/**
 * @param {string} text
 * @returns {void}
 */
function type(text) {
  const box = /** @type {HTMLInputElement} */ (all("#search")[0]);
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * @param {string} name
 * @returns {Promise<object>}
 */
async function openCase(name) {
  const row = `[data-name="${name}"]`;
  const wasPacked = all(`${row} [data-packed]`).length > 0;
  all(`${row} summary`)[0].click();
  await new Promise((resolve) => setInterval(() => all(`${row} .sources`).length && resolve(null), 10));
  const [vax, c] = all(`${row} .strip .drift`).map((block) => block.getBoundingClientRect());
  const [left, right] = all(`${row} .sources pre`).map((source) => source.getBoundingClientRect());
  return {
    wasPacked,
    driftInBytes: Math.round((c.left - vax.left) / (vax.width / 4)),
    isSideBySide: left.right <= right.left && left.top === right.top,
    comment: all(`${row} .sources pre`)[0].textContent?.split("\n")[0].trim(),
    reached: all(`${row} .reached`).filter((mark) => mark.tagName === "MARK").length > 0,
  };
}

/** @returns {Promise<object>} */
async function read() {
  const listed = visible().length;
  type("CASE199");
  const found = visible().length;
  type("");
  all("input[value=differs]")[0].click();
  const passing = visible();
  all("input[value=differs]")[0].click();
  all("[data-key=name]")[0].click();
  const sorted = visible().slice(0, 3);
  all("[data-key=name]")[0].click();
  const reversed = visible()[0];
  const opened = [await openCase("case0"), await openCase("case1999")];
  const injected = all("img").length;
  const fetched = performance.getEntriesByType("resource").length;
  return { listed, found, passing, sorted, reversed, opened, injected, fetched };
}

read().catch(String).then((seen) => console.log(`SEEN ${JSON.stringify(seen)} END`));
