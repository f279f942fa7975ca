// A film is its index in the lists of run.js, which are worst first. Text is never parsed as HTML.
"use strict";

const PAGE_SIZE = 60;
const BINS = 50;
const GRID = 256; // the outlines' coordinates, over the upright film
const PROBLEMS = {
  moved: "The film has moved or was deleted",
  changed: "The film has changed since the run",
  unreadable: "The film could not be read",
};

const run = window.lungsegRun;
window.lungsegFilms = {};

const $ = (id) => document.getElementById(id);
const number = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const statusOf = (film) => run.statuses[run.status[film]];
const messageOf = (film) => run.messages[run.message[film]];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

const everyFilm = run.name.map((_, film) => film);
const filters = { status: new Set(), cause: new Set(), bin: new Set() };
let matching = everyFilm;
let page = 0;
let viewed = 0; // a place in `matching`

// Marks go by name, so that they outlast a new page of the same folder.

const marksKey = `lungseg-review-1 ${run.folder}`;
let marks = new Set();

function loadMarks() {
  try {
    marks = new Set(JSON.parse(localStorage.getItem(marksKey)));
  } catch {
    // Storage may be switched off, which saving reports.
  }
}

function saveMarks() {
  try {
    localStorage.setItem(marksKey, JSON.stringify([...marks]));
  } catch {
    notice("storage", "This browser does not keep marks. Export them before you close the page.");
  }
  showMarks();
}

const isMarked = (film) => marks.has(run.name[film]);

function toggleMark(film) {
  if (!marks.delete(run.name[film])) marks.add(run.name[film]);
  saveMarks();
}

function showMarks() {
  const count = marks.size && everyFilm.filter(isMarked).length;
  $("mark-count").textContent = number(count);
  $("export").disabled = $("unmark").disabled = !count;
  for (const button of document.querySelectorAll("[data-film]")) {
    button.ariaPressed = isMarked(button.dataset.film);
    button.textContent = isMarked(button.dataset.film) ? "Marked" : "Mark";
  }
}

// As in results.csv, text that a spreadsheet would take for a formula gets an apostrophe.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/(?<=^|[;\t\r\n])(?=[ "]*[=+\-@]|')/g, "'").replaceAll('"', '""')}"`;
}

function exportMarks() {
  const rows = everyFilm.filter(isMarked).map((film) => {
    const name = run.name[film];
    const path = /^([a-z]:)?[\\/]/i.test(name) ? name : run.start + name;
    return [path, name, statusOf(film), run.quality[film], messageOf(film)].map(csvCell).join(",");
  });
  const text = ["path,input,status,quality,message", ...rows, ""].join("\r\n");
  // Bytes of a name that are not UTF-8 came as lone surrogates, and leave as they were.
  const parts = text.split(/([\udc80-\udcff])/u).map((part, i) => (i % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  link.download = "marked.csv";
  link.click();
}

// The summary, in which every line and bar is also a filter.

function notice(id, text) {
  if (!$(id)) $("notices").append(Object.assign(element("p", "notice", text), { id }));
}

function filterButton(kind, value, ...children) {
  const button = element("button", "", ...children);
  button.dataset[kind] = value;
  button.ariaPressed = false;
  button.onclick = () => {
    if (!filters[kind].delete(value)) filters[kind].add(value);
    button.ariaPressed = filters[kind].has(value);
    applyFilters();
  };
  return button;
}

function showHeader() {
  $("title").textContent = run.folder.split(/[\\/]/).pop();
  $("title").title = run.folder;
  document.title = `${$("title").textContent} · lungseg review`;
  const files = `${number(everyFilm.length)} ${everyFilm.length === 1 ? "file" : "files"}`;
  $("about").textContent = `${files} · model ${run.model} · finished ${run.finished}`;
  const advice = {
    moved: `no longer in ${run.tree}. Run lungseg review again, with --films and that folder's new place.`,
    changed: "changed since the run. Run lungseg predict again.",
    unreadable: "could not be read.",
  };
  for (const [problem, count] of Object.entries(run.problems)) {
    notice(problem, `${number(count)} of the films: ${advice[problem]}`);
  }
}

function showStatuses() {
  const counts = tally(run.status);
  run.statuses.forEach((status, index) => {
    const count = counts.get(index) ?? 0;
    const share = element("small", "", `${number((100 * count) / (everyFilm.length || 1), 1)}%`);
    const parts = [element("span", `dot ${status}`), status, element("b", "", number(count)), share];
    $("statuses").append(Object.assign(filterButton("status", status, ...parts), { disabled: !count }));
  });
}

const causesOf = run.messages.map((message) => (message ? message.split("; ") : []));

function showCauses() {
  const counts = tally(run.message.flatMap((message) => causesOf[message]));
  for (const [cause, count] of [...counts].sort((a, b) => b[1] - a[1]).slice(0, 50)) {
    $("causes").append(filterButton("cause", cause, cause, element("b", "", number(count))));
  }
  if (!counts.size) $("causes").append(element("p", "hint", "No film has a message."));
}

// The axis spans all but the worst hundredth, which shares the first bar.
const qualities = Float64Array.from(run.quality.filter((quality) => quality !== null)).sort();
const percentile = (share) => qualities[Math.floor(share * (qualities.length - 1))];
const lowest = Math.min(0.95, Math.floor(20 * (percentile(0.01) ?? 0)) / 20);
const binStart = (bin) => lowest + (bin * (1 - lowest)) / BINS;

function binOf(film) {
  if (run.quality[film] === null) return null;
  return Math.max(0, Math.min(BINS - 1, Math.floor((BINS * (run.quality[film] - lowest)) / (1 - lowest) + 1e-9)));
}

function showHistogram() {
  const bins = Array.from({ length: BINS }, () => []);
  for (const film of everyFilm) bins[binOf(film)]?.push(statusOf(film));
  const tallest = Math.max(...bins.map((bin) => bin.length));
  bins.forEach((statuses, bin) => {
    const height = 100 * Math.sqrt(statuses.length / tallest);
    const parts = [...tally(statuses)].map(([status, count]) => {
      const part = element("span", status);
      part.style.height = `${(height * count) / statuses.length}%`;
      return part;
    });
    const title = `${bin ? number(binStart(bin), 3) : 0} to ${number(binStart(bin + 1), 3)}: ${number(statuses.length)}`;
    $("histogram").append(Object.assign(filterButton("bin", bin, ...parts), { title, disabled: !statuses.length }));
  });
  for (let bin = 0; bin <= BINS; bin += BINS / 5) {
    $("axis").append(element("span", "", (!bin && qualities[0] < lowest ? "≤ " : "") + number(binStart(bin), 2)));
  }
  if (qualities.length) {
    const [least, low, median] = [0, 0.05, 0.5].map((share) => number(percentile(share), 3));
    $("spread").textContent = `lowest ${least} · 5th percentile ${low} · median ${median}`;
  }
}

// Films

const scripts = new Map();

/** Return a film's outlines, picture and measurements, which are loaded only when needed. */
async function detailsOf(film) {
  const index = Math.floor(film / run.filmsInAScript);
  if (!scripts.has(index)) {
    const script = Object.assign(element("script"), { src: `films/${index}.js` });
    scripts.set(index, new Promise((done) => (script.onload = script.onerror = done)));
    document.head.append(script);
  }
  await scripts.get(index);
  if (!lungsegFilms[index]) notice("incomplete", "Part of this page's folder is missing. Run lungseg review again.");
  return lungsegFilms[index]?.[film % run.filmsInAScript] ?? {};
}

function outlinePath(polygons) {
  const path = (bytes) => `M${Array.from(bytes, (byte) => byte.charCodeAt(0) + 0.5).join(" ")}Z`;
  return polygons.map((polygon) => path(atob(polygon))).join("");
}

const colourOf = (structure) => `rgb(${run.colours[structure]})`;
const inLegend = new Set();

function addToLegend(structure) {
  if (inLegend.has(structure)) return;
  inLegend.add(structure);
  const dot = element("span", "dot");
  dot.style.background = colourOf(structure);
  $("legend").append(element("span", "", dot, structure, " "));
}

/** Return the SVG transform from a file's layout to upright: first the transposition, then the flips. */
function uprightTransform([transpose, flipRows, flipColumns]) {
  const flips = `matrix(${flipColumns ? -1 : 1} 0 0 ${flipRows ? -1 : 1} ${flipColumns * GRID} ${flipRows * GRID})`;
  return transpose ? `${flips} matrix(0 1 1 0 0 0)` : flips;
}

function drawFilm(film, details) {
  const note = element("span", "note");
  if (!details.layout) {
    note.textContent = run.quality[film] === null ? messageOf(film) : "A later run has replaced this result";
    return element("span", "film", note);
  }
  const [width, height] = details.layout[0] ? [details.rows, details.columns] : [details.columns, details.rows];
  const grid = svgElement("g", { transform: `scale(${width / GRID} ${height / GRID})` });
  const href = details.picture ?? details.link;
  note.textContent = PROBLEMS[details.problem] ?? (href ? "" : "No picture was made: see --pictures");
  if (href) {
    const image = svgElement("image", { href, width: GRID, height: GRID, preserveAspectRatio: "none" });
    if (details.link) image.setAttribute("transform", uprightTransform(details.layout));
    image.onerror = () => {
      image.remove();
      note.textContent = details.link ? PROBLEMS.moved : "The picture is missing";
    };
    grid.append(image);
  }
  // The lungs come last, so that they show where whole lungs share their edge.
  for (const [structure, polygons] of Object.entries(details.outlines)) {
    const colour = colourOf(structure);
    const path = svgElement("path", { d: outlinePath(polygons), stroke: colour, fill: colour });
    grid.insertBefore(path, grid.querySelector("path"));
    addToLegend(structure);
  }
  return element("span", "film", svgElement("svg", { viewBox: `0 0 ${width} ${height}` }, grid), note);
}

function verdictOf(film) {
  const quality = run.quality[film] === null ? "" : number(run.quality[film], 3);
  return [element("span", `badge ${statusOf(film)}`, statusOf(film)), element("b", "quality", quality)];
}

function card(film, place) {
  const open = Object.assign(element("button", "open"), { ariaLabel: run.name[film], onclick: () => view(place) });
  detailsOf(film).then((details) => open.append(drawFilm(film, details)));
  const mark = Object.assign(element("button", "mark"), { onclick: () => toggleMark(film) });
  mark.dataset.film = film;
  const name = element("p", "name", Object.assign(element("bdi", "", run.name[film]), { dir: "ltr" }));
  const message = element("p", "message", messageOf(film));
  for (const line of [name, message]) line.title = line.textContent;
  const caption = element("div", "caption", element("div", "row", ...verdictOf(film), mark), name, message);
  return element("article", "card", open, caption);
}

function showPage(wanted) {
  const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
  page = Math.max(0, Math.min(pages - 1, Math.floor(wanted) || 0));
  const first = page * PAGE_SIZE;
  const films = matching.slice(first, first + PAGE_SIZE);
  $("films").replaceChildren(...films.map((film, offset) => card(film, first + offset)));
  $("empty").hidden = films.length > 0;
  $("count").textContent = films.length
    ? `${number(first + 1)}–${number(first + films.length)} of ${number(matching.length)}`
    : "";
  $("page").value = page + 1;
  $("pages").textContent = `/ ${number(pages)}`;
  $("previous-page").disabled = page === 0;
  $("next-page").disabled = page === pages - 1;
  showMarks();
}

function turnPage(wanted) {
  showPage(wanted);
  scrollTo(0, Math.min(scrollY, $("films").offsetTop - document.querySelector(".toolbar").offsetHeight));
}

const searched = (text) => text.normalize().toLowerCase();
let searchedNames;
let ordered = everyFilm;

function applyOrder() {
  ordered = [...everyFilm];
  if ($("order").value === "best") ordered.sort((a, b) => (run.quality[b] ?? -1) - (run.quality[a] ?? -1));
  if ($("order").value === "random") {
    const lots = everyFilm.map(Math.random);
    ordered.sort((a, b) => lots[a] - lots[b]);
  }
  applyFilters();
}

function applyFilters() {
  const words = searched($("search").value.trim());
  const onlyMarked = $("only-marked").ariaPressed === "true";
  if (words) searchedNames ??= run.name.map(searched);
  const { status, cause, bin } = filters;
  matching = ordered.filter(
    (film) =>
      (!status.size || status.has(statusOf(film))) &&
      (!cause.size || causesOf[run.message[film]].some((one) => cause.has(one))) &&
      (!bin.size || bin.has(binOf(film))) &&
      (!onlyMarked || isMarked(film)) &&
      (!words || searchedNames[film].includes(words)),
  );
  $("reset").hidden = !(status.size || cause.size || bin.size || onlyMarked || words);
  turnPage(0);
}

function resetFilters() {
  for (const chosen of Object.values(filters)) chosen.clear();
  for (const button of document.querySelectorAll(".summary button, #only-marked")) button.ariaPressed = false;
  $("search").value = "";
  applyFilters();
}

// One film, large

function numbersOf(details) {
  const area = (side) => {
    const [pixels, cm2] = [details[`${side}_area_px`], details[`${side}_area_cm2`]];
    return cm2 !== undefined ? `${number(cm2, 1)} cm²` : pixels !== undefined && `${number(pixels)} px`;
  };
  const spacing = [details.column_spacing_mm, details.row_spacing_mm];
  return Object.entries({
    "Right lung": area("right"),
    "Left lung": area("left"),
    "Cardiothoracic ratio": details.cardiothoracic_ratio && number(details.cardiothoracic_ratio, 2),
    "Columns × rows": details.rows && `${details.columns} × ${details.rows}`,
    Spacing: spacing[0] && `${spacing.map((mm) => number(mm, 3)).join(" × ")} mm`,
  }).filter(([, value]) => value);
}

async function view(place) {
  if (place < 0 || place >= matching.length) return;
  viewed = place;
  const film = matching[place];
  const details = await detailsOf(film);
  if (viewed !== place) return;
  $("viewer-film").replaceChildren(drawFilm(film, details));
  $("viewer-place").textContent = `${number(place + 1)} of ${number(matching.length)}`;
  $("viewer-name").textContent = run.name[film];
  $("viewer-verdict").replaceChildren(...verdictOf(film));
  $("viewer-message").textContent = messageOf(film);
  $("viewer-numbers").replaceChildren(
    ...numbersOf(details).flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]),
  );
  $("viewer-mark").dataset.film = film;
  $("previous").disabled = place === 0;
  $("next").disabled = place === matching.length - 1;
  if (Math.floor(place / PAGE_SIZE) !== page) showPage(place / PAGE_SIZE);
  showMarks();
  if (!$("viewer").open) $("viewer").showModal();
}

// Controls

$("search").oninput = applyFilters;
$("order").onchange = applyOrder;
$("reset").onclick = resetFilters;
$("outlines").onclick = () => ($("outlines").ariaPressed = !document.body.classList.toggle("no-outlines"));
$("only-marked").onclick = () => {
  $("only-marked").ariaPressed = $("only-marked").ariaPressed !== "true";
  applyFilters();
};
$("previous-page").onclick = () => turnPage(page - 1);
$("next-page").onclick = () => turnPage(page + 1);
$("page").onchange = () => turnPage($("page").value - 1);
$("export").onclick = exportMarks;
$("unmark").onclick = () => {
  if (!confirm("Remove every mark?")) return;
  marks.clear();
  saveMarks();
  applyFilters();
};
$("previous").onclick = () => view(viewed - 1);
$("next").onclick = () => view(viewed + 1);
$("viewer-mark").onclick = () => toggleMark($("viewer-mark").dataset.film);
$("close").onclick = () => $("viewer").close();
$("viewer").onclick = (event) => event.target === $("viewer") && $("viewer").close();

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const inViewer = { arrowleft: "previous", arrowright: "next", m: "viewer-mark" };
  const buttons = { o: "outlines", ...($("viewer").open && inViewer) };
  $(buttons[event.key.toLowerCase()])?.onclick();
});
// Another tab of the same page would otherwise overwrite this one's marks.
addEventListener("storage", () => {
  loadMarks();
  showMarks();
});

loadMarks();
showHeader();
showStatuses();
showCauses();
showHistogram();
showPage(0);
