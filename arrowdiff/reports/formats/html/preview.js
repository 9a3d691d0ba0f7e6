
// The searchable table of rows.

const STATUSES = {
  different: ["\u2260", "different"],
  left_only: ["\u2212", "left only"],
  right_only: ["+", "right only"],
  unverified: ["?", "unverified"],
  identical: ["=", "identical"],
};
// These repeat other rows, or are no mismatch, so only a selection or a search shows them.
const APART = { edit: ["\u2260", "likely edit"], unchanged: ["=", "unchanged"] };

// An unexplained row also has the changes that a cause explains.
const changesOf = (row) => [...row.changed, ...row.explained];
const MOST_COLUMNS = 300;
const NARROWEST_TABLE = 480;

// A count of the rows in the report must not pass for the count of all.
const share = (held, total) => (held < total ? `${count(held)} of ${count(total)}` : count(held));

class Preview {
  constructor(root) {
    this.root = root;
    this.data = JSON.parse(root.querySelector("script").textContent);
    this.controls = Object.fromEntries([...root.querySelectorAll("[name]")].map((c) => [c.name, c]));
    this.scroller = root.querySelector(".scroll");
    this.changes = new Map(this.data.changes);
    this.context = new Set(this.data.context);
    this.fillChoices();
    this.listen();
    root.hidden = false;
    this.filter();
    new ResizeObserver(() => this.pinKeys()).observe(this.scroller);
  }

  fillChoices() {
    const { status, column, selection, mismatches } = this.controls;
    const { rows, columns, totals, selections } = this.data;
    for (const [name, [, label]] of Object.entries(STATUSES)) {
      const held = rows.filter((row) => row.status === name).length;
      if (held || totals[name]) status.add(new Option(`${label} (${share(held, totals[name])})`, name));
    }
    const held = columns.map(() => 0);
    for (const row of rows) if (row.status !== "edit") for (const at of changesOf(row)) held[at] += 1;
    columns.forEach((name, at) => {
      const total = this.changes.get(name);
      if (held[at] || total) column.add(new Option(`${name} (${share(held[at], total)})`, at));
    });
    selections.forEach((selection, at) => selection.is_offered && this.offer(at));
    for (const select of [column, selection]) select.closest("label").hidden = select.length === 1;
    mismatches.checked = rows.some((row) => row.status !== "identical");
  }

  offer(at) {
    const { selection } = this.controls;
    const { label, rows, total } = this.data.selections[at];
    if ([...selection.options].some((option) => option.value === String(at))) return;
    selection.add(new Option(`${label} (${share(rows.length, total)})`, at));
    selection.closest("label").hidden = false;
  }

  listen() {
    const { search, status, column, selection, mismatches, size, page, previous, next } = this.controls;
    // The toggle and the status "identical" contradict each other, so the later choice wins.
    status.addEventListener("input", () => {
      if (status.value === "identical") mismatches.checked = false;
    });
    mismatches.addEventListener("input", () => {
      if (mismatches.checked && status.value === "identical") status.value = "";
    });
    for (const control of [search, status, column, selection, mismatches]) {
      control.addEventListener("input", () => this.filter());
    }
    size.addEventListener("input", () => this.show(1));
    page.addEventListener("change", () => this.show(Math.trunc(page.value)));
    previous.addEventListener("click", () => this.show(this.page - 1));
    next.addEventListener("click", () => this.show(this.page + 1));
  }

  // Shows the rows that a link's figure counts, whatever the filters were.
  follow(wanted) {
    const { search, status, column, selection, mismatches } = this.controls;
    const chosen = this.data.selections.findIndex(({ label }) => label === wanted.selection);
    if (chosen >= 0) this.offer(chosen);
    const values = new Map([
      [status, wanted.status],
      [column, this.data.columns.indexOf(wanted.column)],
      [selection, chosen],
    ]);
    for (const [select, value] of values) {
      select.value = value;
      select.selectedIndex = Math.max(select.selectedIndex, 0);
    }
    search.value = "";
    mismatches.checked = !["identical", "any"].includes(wanted.status);
    this.filter();
  }

  settings() {
    const { search, status, column, selection, size, mismatches } = this.controls;
    const values = [search, status, column, selection, size].map(({ name, value }) => [name, value]);
    return { values, mismatches: mismatches.checked, page: this.page };
  }

  restore({ values, mismatches, page }) {
    for (const [name, value] of values) {
      if (name === "selection" && this.data.selections[value]) this.offer(value);
      const control = Object.assign(this.controls[name], { value });
      if (control.selectedIndex < 0) control.selectedIndex = 0;
    }
    this.controls.mismatches.checked = mismatches;
    this.filter();
    this.show(page);
  }

  filter() {
    const { search, status, column, selection, mismatches } = this.controls;
    this.search = new Search(search.value, this.data);
    this.selection = this.data.selections[selection.value];
    this.searched = (this.selection?.rows.map((at) => this.data.rows[at]) ?? this.data.rows).filter(
      (row) =>
        (this.selection || this.search.isActive || !APART[row.status]) &&
        !(mismatches.checked && row.status === "identical") &&
        (!status.value || row.status === status.value) &&
        (!column.value || changesOf(row).includes(Number(column.value))),
    );
    this.rows = this.search.among(this.searched);
    this.changed = new Set();
    for (const row of this.rows) for (const at of [...row.changed, ...row.covered]) this.changed.add(at);
    this.nameFilters();
    this.root.classList.toggle("mismatches", mismatches.checked && this.data.key.length > 0);
    this.show(1);
  }

  // Paper shows no controls, so the filters are named in words.
  nameFilters() {
    const { search, status, column } = this.controls;
    const names = [
      this.search.isActive && `the search \u201c${search.value.trim()}\u201d`,
      this.selection && `\u201c${this.selection.label}\u201d`,
      status.value && `the status ${STATUSES[status.value][1]}`,
      column.value && `a change in ${this.data.columns[column.value]}`,
    ].filter(Boolean);
    const sentences = names.length ? [`Filtered by ${names.join(" and ")}.`, this.aboutSearch()] : [];
    this.root.querySelector(".filters").textContent = sentences.join(" ").trim();
  }

  aboutSearch() {
    const { search, rows } = this;
    if (!search.isActive) return "";
    if (search.keyed.size && !rows.some((row) => search.keyed.has(row))) {
      return "The row with this key is in the report, but a filter hides it.";
    }
    const nHidden = search.among(this.data.rows).length - rows.length;
    const isAbsent = !search.keyed.size && (search.isInOrder || (search.mayBeKey && rows.length > 0));
    return [
      isAbsent && "No row in this report has that as its key.",
      nHidden > 0 && `A filter hides ${counted(nHidden, "matching row")}.`,
    ].filter(Boolean).join(" ");
  }

  // Whether the tables can have rows that pass the filters, and that the report lacks.
  isSample() {
    const { status, column, mismatches } = this.controls;
    const { rows, totals, columns } = this.data;
    const lacks = (name) => rows.filter((row) => row.status === name).length < totals[name];
    const nChanged = rows.filter((row) => !APART[row.status] && row.changed.includes(Number(column.value))).length;
    if (column.value && nChanged >= this.changes.get(columns[column.value])) return false;
    if (this.selection && this.selection.rows.length >= this.selection.total) return false;
    if (status.value) return lacks(status.value);
    if (this.selection || column.value) return true;
    return Object.keys(totals).some((name) => !(mismatches.checked && name === "identical") && lacks(name));
  }

  ofAll() {
    const total = this.search.isActive ? undefined : this.total();
    if (total !== undefined) return total > this.rows.length ? ` in this report, of ${count(total)} in all` : "";
    return this.isSample() && !this.search.isOfOneKey ? " in this report's sample; the tables may have more" : "";
  }

  // How many rows of the tables pass the filters. Of two filters together, that is not known.
  total() {
    const { status, column, mismatches } = this.controls;
    const { totals, columns } = this.data;
    const each = [
      ...(this.selection ? [this.selection.total] : []),
      ...(status.value ? [totals[status.value]] : []),
      ...(column.value ? [this.changes.get(columns[column.value])] : []),
    ];
    if (each.length) return each.length === 1 ? each[0] : undefined;
    const all = Object.values(totals).reduce((sum, n) => sum + n);
    return all - (mismatches.checked ? totals.identical : 0);
  }

  isChosen(at) {
    return String(at) === this.controls.column.value || this.data.columns[at] === this.selection?.column;
  }

  // An unchanged column stays where the search found it, and where it is all that tells rows apart.
  columnsFor(rows) {
    const { key, columns } = this.data;
    const all = !this.controls.mismatches.checked || !this.changed.size || !key.length;
    const isHeld = (at) => !rows.length || rows.some((row) => row.cells[at] !== null);
    const matters = (at) =>
      this.context.has(at) || this.changed.has(at) || this.isChosen(at) || this.isFound(at, rows);
    const shown = [...columns.keys()].filter((at) => (all || matters(at)) && isHeld(at));
    return shown.sort((one, other) => this.isChosen(other) - this.isChosen(one));
  }

  // A browser cannot lay out thousands of columns. Each row keeps a change in sight, so that none
  // that differs looks the same.
  narrowed(columns, rows) {
    if (columns.length <= MOST_COLUMNS) return columns;
    const kept = new Set([columns[0], ...rows.flatMap((row) => row.changed.slice(0, 1))]);
    const found = columns.filter((at) => this.isFound(at, rows));
    for (const at of [...found, ...rows.flatMap((row) => row.changed), ...columns]) {
      if (kept.size < MOST_COLUMNS) kept.add(at);
    }
    return columns.filter((at) => kept.has(at));
  }

  isFound(at, rows) {
    return this.search.isActive && rows.some((row) => this.search.finds(row.cells[at]));
  }

  show(wantedPage) {
    const { size, page, previous, next } = this.controls;
    const pages = Math.max(1, Math.ceil(this.rows.length / size.value));
    this.page = Math.min(Math.max(wantedPage, 1), pages);
    const first = (this.page - 1) * size.value;
    const rows = this.rows.slice(first, first + Number(size.value));
    const relevant = this.columnsFor(rows);
    const columns = this.narrowed(relevant, rows);
    this.root.querySelector("thead").replaceChildren(drawHead(this, columns));
    this.root.querySelector("tbody").replaceChildren(...rows.map((r) => drawRow(this, r, columns)));
    this.scroller.hidden = !rows.length;
    this.scroller.scrollTop = 0;
    this.pinKeys();

    Object.assign(page, { value: this.page, max: pages });
    this.root.querySelector(".page-count").textContent = `of ${count(pages)}`;
    // A button that is really disabled would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", this.page === 1);
    next.setAttribute("aria-disabled", this.page === pages);
    const hidden = this.data.columns.length - relevant.length;
    const cut = relevant.length - columns.length;
    this.root.querySelector("[role=status]").textContent = rows.length
      ? `${count(first + 1)}\u2013${count(first + rows.length)} of ${counted(this.rows.length, "row")}` +
        this.ofAll() +
        (hidden ? `; ${counted(hidden, "other column")} hidden` : "") +
        (cut ? `; ${counted(cut, "more column")} left out, which may differ too` : "")
      : this.nothingFound();
  }

  nothingFound() {
    const { rows, advice } = this.data;
    const searched = this.searched.filter((row) => this.selection || !APART[row.status]).length;
    const total = this.total();
    const isPartial = total === undefined ? this.isSample() : searched < total;
    const ofAll = isPartial && total !== undefined ? ` of ${count(total)}` : "";
    const sentences = this.search.isActive
      ? `No row matches. The search covered ${counted(searched, "row")}${ofAll}.`
      : `This report holds no such row${ofAll}, among its ${count(rows.length)}.`;
    return isPartial && !this.search.isOfOneKey ? `${sentences} ${advice}` : sentences;
  }

  // The status and key stay in sight while the rest scrolls. Where they would fill the view, each
  // row is a block of its own.
  pinKeys() {
    const rows = [...this.root.querySelectorAll("tr")];
    this.root.classList.remove("blocks");
    const widths = [...rows[0].cells]
      .slice(0, this.data.key.length + 1)
      .map((cell) => cell.getBoundingClientRect().width);
    const lefts = widths.reduce((sums, width) => [...sums, sums.at(-1) + width], [0]);
    const { clientWidth, scrollWidth } = this.scroller;
    const isCramped = lefts.at(-1) > clientWidth / 2 || clientWidth < NARROWEST_TABLE;
    this.root.classList.toggle("blocks", this.isPrinted || (isCramped && scrollWidth > clientWidth));
    for (const row of rows) {
      widths.forEach((_, at) => {
        row.cells[at].classList.add("pinned", ...(at === widths.length - 1 ? ["last-key"] : []));
        row.cells[at].style.left = `${lefts[at]}px`;
      });
    }
  }
}

function drawHead({ data, context }, columns) {
  const header = (name, role) =>
    Object.assign(element("th", "", drawValue("", [name]), role ? element("small", "", role) : ""), {
      scope: "col",
    });
  return element(
    "tr",
    "",
    Object.assign(element("th", "", "Status"), { scope: "col" }),
    ...data.key.map((name) => header(name, " key")),
    ...columns.map((at) => header(data.columns[at], context.has(at) && " context")),
  );
}

// Each cell knows its column's name, for where a row is a block with no header above it.
function drawRow(preview, row, columns) {
  const { data, context, search } = preview;
  const changed = new Set(row.changed);
  const status = element("td", "status", (STATUSES[row.status] ?? APART[row.status]).join(" "));
  if (row.unexplained) status.append(element("small", "bad", " unexplained"));
  const keys = row.key.map((text, at) => {
    const cell = Object.assign(element("th", "", drawValue("", [text])), { scope: "row" });
    cell.dataset.name = data.key[at];
    return cell;
  });
  if (row.raw_key) keys.at(-1)?.append(copyButton(row.raw_key.join(", ")));
  const cells = columns.map((at) => {
    const unchanged = context.has(at) ? "context" : row.is_whole ? "equal" : "explained";
    const cell = drawCell(row.cells[at], changed.has(at) ? "changed" : unchanged);
    const isAsked = context.has(at) || row.covered.includes(at) || preview.isChosen(at) || search.finds(row.cells[at]);
    cell.classList.toggle("aside", changed.size > 0 && !changed.has(at) && !isAsked);
    cell.classList.toggle("covered", row.covered.includes(at));
    cell.classList.toggle("unexplained", row.unexplained?.includes(at) ?? false);
    cell.dataset.name = data.columns[at];
    return cell;
  });
  return element("tr", row.status, status, ...keys, ...cells);
}
