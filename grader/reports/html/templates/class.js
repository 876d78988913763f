"use strict";

const table = document.querySelector("#students table");
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(one, other) {
  if ("value" in one.dataset) return Number(one.dataset.value) - Number(other.dataset.value) || 0;
  return collator.compare(one.textContent.trim(), other.textContent.trim());
}

table.tHead.addEventListener("click", ({ target }) => {
  const header = target.closest("th");
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  rows.sort((one, other) => direction * compare(one.cells[header.cellIndex], other.cells[header.cellIndex]));
  table.tBodies[0].replaceChildren(...rows);
});

document.querySelector("#students input").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
});
