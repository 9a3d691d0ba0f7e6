
// The page as a whole: its links, the filters of statistical drift, and printing.

const previews = new Map();

// With many tables, each is drawn when it is first needed.
function previewIn(part) {
  const root = part.querySelector(".preview");
  if (root && !previews.has(root)) previews.set(root, new Preview(root));
  return previews.get(root);
}

function follow(event) {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.hash.slice(1));
  if (!target) return;
  const fold = target.closest("details");
  if (fold) fold.open = true;
  const preview = previewIn(fold ?? document);
  if (link.dataset.status !== undefined) preview.follow(link.dataset);
}

function filterDrift(root) {
  const [filter, moved] = root.querySelectorAll("input");
  const rows = [...root.querySelectorAll("tbody tr")];
  root.querySelector(".controls").hidden = false;
  root.addEventListener("input", () => {
    const wanted = folded(filter.value).trim();
    for (const row of rows) {
      const named = searchable(row.cells[0].textContent).includes(wanted);
      row.hidden = !named || (moved.checked && !row.classList.contains("moved"));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    root.querySelector("[role=status]").textContent =
      shown < rows.length ? `${count(shown)} of ${counted(rows.length, "column")}` : "";
  });
}

// Paper neither unfolds nor scrolls.
function layOutForPrint() {
  const closed = [...document.querySelectorAll("details:not([open])")];
  const set = (isPrinted) => {
    for (const fold of closed) fold.open = isPrinted;
    for (const fold of closed) previewIn(fold);
    for (const preview of previews.values()) Object.assign(preview, { isPrinted }).pinKeys();
  };
  set(true);
  addEventListener("afterprint", () => set(false), { once: true });
}

// The filters are kept in the tab's history, which outlives a reload.
function remember() {
  const state = {
    open: [...folds].filter((fold) => fold.open).map((fold) => fold.id),
    rows: [...previews].map(([root, preview]) => [root.closest(".rows").id, preview.settings()]),
    drift: [...driftInputs].map(({ value, checked }) => ({ value, checked })),
  };
  history.replaceState(state, "");
}

function recall({ open, rows, drift }) {
  for (const fold of folds) fold.open = open.includes(fold.id);
  for (const [id, settings] of rows) {
    const part = document.getElementById(id);
    if (part) previewIn(part)?.restore(settings);
  }
  driftInputs.forEach((input, at) => {
    Object.assign(input, drift[at]).dispatchEvent(new Event("input", { bubbles: true }));
  });
}

const driftInputs = document.querySelectorAll(".drift input");
const folds = document.querySelectorAll("details");
for (const fold of folds) fold.addEventListener("toggle", () => previewIn(fold));
if (!folds.length) previewIn(document);
document.querySelectorAll("div.drift").forEach(filterDrift);
document.addEventListener("click", follow);
if (history.state?.rows) recall(history.state);
// A link makes its own entry in the history, after its click.
for (const type of ["input", "change", "click"]) addEventListener(type, () => setTimeout(remember));
addEventListener("beforeprint", layOutForPrint);
