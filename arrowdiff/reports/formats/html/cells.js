"use strict";

// The scripts of a report are joined into one. Values reach the page as text nodes only. Each file
// is ASCII, since the script's hash must not depend on the encoding that the report is saved in.

const LONG_CELL = 64;
const ESCAPE = /(\\(?:u[0-9a-f]{4}|U[0-9a-f]{8}|[tnr'\\]))/;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

const count = (n) => n.toLocaleString("en-US");
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const isolated = (dir, ...children) => Object.assign(element("bdi", "", ...children), { dir });

// A value is isolated, so that Hebrew or Arabic ones do not change places around the arrow. In
// such a text each escape is too, or its Latin letters would swap the words on its two sides.
function drawValue(className, runs) {
  const turns = RIGHT_TO_LEFT.test(runs.join(""));
  const pieces = (run) =>
    turns ? run.split(ESCAPE).map((piece, at) => (at % 2 ? isolated("ltr", piece) : piece)) : [run];
  const drawn = runs.flatMap((run, at) => (at % 2 ? element("mark", "", ...pieces(run)) : pieces(run)));
  return Object.assign(isolated("ltr", ...(turns ? [isolated("auto", ...drawn)] : drawn)), { className });
}

// A cell is null, its spelling, or [left, right, note]. Every second run of a side is marked.
function cellText(cell) {
  if (!Array.isArray(cell)) return cell ?? "";
  return `${cell[0].join("")}\n${cell[1].join("")}`;
}

// How two values that are not marked as changed stand to each other: a sign, and its meaning.
const PAIRS = {
  context: [" \u2192 ", "Not compared"],
  equal: [" \u2248 ", "Counted as equal"],
  explained: [" \u2192 ", "Explained by a cause, or counted as equal"],
};

// `role` is "changed", or one of PAIRS.
function drawCell(cell, role) {
  const drawn = element("td", cellText(cell).length > LONG_CELL ? "long" : "");
  if (cell === null) {
    drawn.classList.add("absent");
    drawn.title = "Not in this report";
  } else if (typeof cell === "string") {
    drawn.append(drawValue(cell === "NULL" ? "null" : "", [cell]));
  } else if (role === "changed") {
    const [left, right, note] = cell;
    drawn.classList.add("changed");
    drawn.append(drawValue("left", left), element("span", "muted", " \u2192 "), drawValue("right", right));
    if (note) drawn.append(element("small", "", ` (${note})`));
  } else {
    const [sign, title] = PAIRS[role];
    const [left, right] = cell.slice(0, 2).map((runs) => drawValue("", [runs.join("")]));
    drawn.title = title;
    drawn.append(left, element("span", "muted", sign), right);
  }
  return drawn;
}

// A page that is served without TLS has no navigator.clipboard, and a user can refuse it.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const give = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", give);
    const done = document.execCommand("copy");
    document.removeEventListener("copy", give);
    return done;
  }
}

function copyButton(text) {
  const button = Object.assign(element("button", "copy"), { type: "button" });
  const call = (name) => Object.assign(button, { title: name, ariaLabel: name });
  button.addEventListener("click", async () => {
    const done = await copy(text);
    button.classList.toggle("done", done);
    call(done ? "Copied" : "The browser does not allow copying");
  });
  button.addEventListener("blur", () => call("Copy the key").classList.remove("done"));
  return call("Copy the key");
}
