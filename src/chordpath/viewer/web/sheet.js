// The music in rows, with keys and labels under it. Times are in quarter notes, and lengths in the units of a line.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const EPSILON = 1e-3;
const SMALLEST = 0.8; // Pixels to a unit. In a narrower window the lines wrap.
const NUDGE = 7; // How far a label may stand from its notes before it takes a lower tier instead.
const LOOSE = 0.15; // Quarter notes by which a played chord may miss its bar line.
const drawings = $$("#music > svg");

let view; // The labels and pins on show.
let changed = new Map(); // By onset, what stood there before the last edit.
let rows = [];

const escaped = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const overlap = (a, b) => a.onset < b.end - EPSILON && b.onset < a.end - EPSILON;
const near = (a, b) => Math.abs(a - b) < EPSILON;

// The index of the last item that starts by `time`, or 0.
function indexAt(items, time, start = (item) => item.onset) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (start(items[middle]) <= time + EPSILON) low = middle;
    else high = middle - 1;
  }
  return low;
}

const itemAt = (items, time) => items[indexAt(items, time)];
const within = (items, range) =>
  items.slice(indexAt(items, range.onset), indexAt(items, range.end) + 1).filter((item) => overlap(item, range));

function interpolate(value, from, to) {
  const i = Math.min(indexAt(from, value, Number), from.length - 2);
  const part = Math.min(Math.max((value - from[i]) / (from[i + 1] - from[i]) || 0, 0), 1);
  return to[i] + part * (to[i + 1] - to[i]);
}

const secondsAt = (time) => interpolate(time, sheet.tempo.times, sheet.tempo.seconds);
const timeAt = (seconds) => interpolate(seconds, sheet.tempo.seconds, sheet.tempo.times);
const barName = (time) => (sheet.live ? clock(secondsAt(time)) : String(itemAt(sheet.bars, time).number));

function place(time) {
  if (sheet.live) return `${barName(time)}.${Math.floor((secondsAt(time) % 1) * 10)}`;
  const bar = itemAt(sheet.bars, time);
  const movement = sheet.movements.length > 1 ? `movement ${indexAt(sheet.movements, time, Number) + 1}, ` : "";
  return `${movement}bar ${bar.number}, beat ${Number((1 + (time - bar.onset + bar.offset) / bar.beat).toFixed(2))}`;
}

// A time in the first bar of a stretch, and one in its last.
const inside = ({ onset, end }) => [Math.min(onset + LOOSE, (onset + end) / 2), Math.max(end - LOOSE, (onset + end) / 2)];

function onItsNotes(barline) {
  const time = sheet.moments[indexAt(sheet.moments, barline + LOOSE, Number)];
  return time > barline - LOOSE && !sheet.moments.some((other) => near(other, barline)) ? time : barline;
}

function barsOf(range) {
  const [first, last] = inside(range).map(barName);
  return `${sheet.live ? "" : first === last ? "bar " : "bars "}${first}${first === last ? "" : ` to ${last}`}`;
}

// Rows

// A line in slices of about equal width, cut at bar lines where it can be. Later slices repeat the clefs.
function slices(line, index, width) {
  const right = Math.min(line.xs.at(-1) + 20, sheet.width);
  const [clefsLeft, clefsRight, clefsChange] = line.clefs;
  const notes = line.times.map((time, i) => [time, line.xs[i] - 5]).slice(1, -1);
  const result = [];
  for (let [onset, left] = [line.times[0], 0]; ; ) {
    const clefs = left && left < clefsChange ? clefsRight - clefsLeft : 0;
    const count = Math.ceil((right - left) / (1.1 * width - clefs));
    const ideal = left + (right - left) / count;
    const nearest = (cuts) =>
      cuts
        .filter(([time, x]) => time > onset && x > left + width / 4 && x - left + clefs < 1.2 * width)
        .sort((a, b) => Math.abs(a[1] - ideal) - Math.abs(b[1] - ideal))[0];
    const cut = count > 1 && (nearest(line.breaks) ?? nearest(notes));
    const [end, stop] = cut || [line.times.at(-1), right];
    result.push({ line, index, onset, end, left, right: stop, clefs });
    if (!cut) break;
    [onset, left] = cut;
  }
  const widest = Math.max((result[1] ? 0.85 : 1) * width, ...result.map((row) => row.clefs + row.right - row.left));
  return result.map((row) => ({ ...row, width: widest }));
}

const xOf = (row, time) => row.clefs - row.left + Math.min(interpolate(time, row.line.times, row.line.xs), row.right);

function timeUnder(row, clientX) {
  const box = row.element.getBoundingClientRect();
  const x = ((clientX - box.left) / box.width) * row.width - row.clefs + row.left;
  return Math.min(Math.max(interpolate(x, row.line.xs, row.line.times), row.onset), row.end - 2 * EPSILON);
}

// Copies of a line are made only as they come into view.
const copier = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      const row = rows[target.dataset.row];
      for (const crop of target.querySelectorAll(".crop:empty")) crop.append(drawings[row.index].cloneNode(true));
      copier.unobserve(target);
      colourNotes(row);
    }
  },
  { rootMargin: "100%" },
);

let laidOutFor;

function layOut(width = Math.min(sheet.width, 20 * Math.round($("main").clientWidth / SMALLEST / 20)) || sheet.width) {
  if (width === laidOutFor) return;
  laidOutFor = width;
  copier.disconnect();
  rows = sheet.lines.flatMap((line, index) => slices(line, index, width));
  const crop = (left, right) => `<div class="crop" style="--x:${left};--w:${right - left}"></div>`;
  $("#music").innerHTML = rows
    .map((row, number) => {
      const movement = sheet.movements.findIndex((onset) => onset > row.onset - EPSILON && onset < row.end - EPSILON);
      return `${movement >= 0 && sheet.movements.length > 1 ? `<h2>Movement ${movement + 1}</h2>` : ""}
        <section data-row="${number}" style="--width:${row.width};--line:${sheet.width};--h:${row.line.height}">
          <div class="staves" role="img" aria-label="The music of ${barsOf(row)}">
            ${row.clefs ? crop(...row.line.clefs) : ""}${crop(row.left, row.right)}
          </div>
          <div class="lanes"></div>
        </section>`;
    })
    .join("");
  $$("#music section").forEach((element, number) => {
    const row = Object.assign(rows[number], { element });
    if (row.left) copier.observe(element);
    else element.querySelector(".crop").append(drawings[row.index]);
  });
}

function colourNotes(row) {
  for (const note of row.element.querySelectorAll("[data-note]")) {
    const [pitch, time] = note.dataset.note.split(" ").map(Number);
    const { pitches } = view.readings[itemAt(view.labels, time - 2 * EPSILON).reading];
    note.classList.toggle("stray", !pitches.some((tone) => (tone - pitch) % 12 === 0));
  }
}

// Lanes

function keyRuns(labels) {
  const runs = [];
  for (const { onset, end, reading } of labels) {
    const { key } = view.readings[reading];
    if (runs.at(-1)?.key.name === key.name && near(runs.at(-1).end, onset)) runs.at(-1).end = end;
    else runs.push({ onset, end, key });
  }
  return runs;
}

function bandHtml({ onset, key }, left, right) {
  const name = [key.words, key.name].find((text) => 6 + 7.5 * text.length < right - left) ?? "";
  return `<span class="band ${key.minor ? "minor" : ""}" data-key-at="${onset}" title="${key.words}"
    style="--x:${left.toFixed(1)};--w:${(right - left).toFixed(1)};--hue:${key.hue}">${name}</span>`;
}

function labelHtml(label, row, { x, top, stem }, isReference) {
  const reading = view.readings[label.reading];
  const [head, figures, tail] = label.given === "chord" ? [label.symbol, [], ""] : reading.parts;
  const again = label.onset < row.onset - EPSILON || (label.again && !label.pinned);
  const states = { again, doubtful: label.doubtful, pinned: label.pinned, differs: label.differs, changed: !isReference && changed.has(label.onset) };
  const classes = Object.keys(states).filter((name) => states[name]);
  const cadence = label.cadence && `${label.cadence}${label.cadencePercent < 100 ? ` ${label.cadencePercent}%` : ""}`;
  const words = [`${reading.numeral} in ${reading.key.words}`, label.symbol, place(label.onset), ...classes];
  if (cadence) words.push(`${CADENCES[label.cadence]} cadence`);
  if (label.phraseEnd) words.push("end of a phrase");
  const tag = isReference ? "span" : "button";
  const attributes = isReference ? "" : `tabindex="-1" data-onset="${label.onset}" aria-description="${escaped(words.join(", "))}"`;
  const ending = `${cadence ? `<span class="cadence">${cadence}</span>` : ""}${label.phraseEnd ? '<span class="phrase-end"></span>' : ""}`;
  return `<${tag} class="label ${classes.join(" ")}" ${attributes} style="--x:${x.toFixed(1)};--y:${top};--stem:${stem}">
    <span class="numeral">${escaped(head)}<span class="figures">${figures.map((figure) => `<span>${figure}</span>`).join("")}</span>${escaped(tail)}</span>
    <span class="symbol">${label.given === "chord" ? "" : escaped(label.symbol)}</span>
    ${label.rival && !again ? `<span class="rival">${escaped(label.rival)}</span>` : ""}
    ${ending && !again ? `<span class="ending">${ending}</span>` : ""}</${tag}>`;
}

// Each label stands under its own notes. One that would touch its neighbour goes to a lower tier.
function laneHtml(all, row, isReference = false) {
  let labels = within(all, row);
  const left = (time) => (time < row.onset + EPSILON ? xOf(row, row.onset) : xOf(row, time)) - 4;
  const right = (time) => xOf(row, time) - (time < row.end - EPSILON ? 4 : 0);
  const bands = keyRuns(labels.filter((label) => label.given !== "chord")).map((run) => bandHtml(run, left(run.onset), right(run.end)));
  const pins = (isReference ? [] : view.pins)
    .filter((pin) => pin.kind !== "cadence" && overlap(pin, row))
    .map((pin) => `<i class="pin ${pin.kind} ${pin.problem ? "unmet" : ""}"
      style="--x:${left(pin.onset) + 1};--w:${Math.max(right(pin.end) - left(pin.onset) - 2, 6)}"></i>`);
  labels = labels.filter((label) => label.given !== "key");
  const [first, second] = labels;
  if (second && first.onset < row.onset - EPSILON && xOf(row, second.onset) - xOf(row, row.onset) < first.room) {
    labels = labels.slice(1); // No room to repeat the chord held from the row above.
  }
  const tiers = [];
  const places = labels.map((label) => {
    const last = row.width - label.room + 4;
    const wanted = Math.min(left(label.onset) + 4, last);
    let tier = tiers.find(({ free }) => free <= Math.min(wanted + NUDGE, last));
    if (!tier) tiers.push((tier = { free: 0, height: 0 }));
    const x = Math.max(wanted, tier.free);
    tier.free = x + label.room - 3;
    tier.height = Math.max(tier.height, 41 + 15 * Boolean(label.rival) + 18 * Boolean(label.cadence || label.phraseEnd));
    return { x, tier };
  });
  const top = 22;
  const height = tiers.reduce((y, tier) => (tier.top = y) + tier.height, top);
  const marks = labels.map((label, i) => labelHtml(label, row, { x: places[i].x, top: places[i].tier.top, stem: places[i].tier.top - top }, isReference));
  return `<div class="lane ${isReference ? "reference" : ""}" style="--h:${height}">${[...bands, ...pins, ...marks].join("")}</div>`;
}

function drawLanes() {
  const unmet = view.pins.filter((pin) => pin.problem);
  for (const row of rows) {
    const problems = unmet.filter((pin) => itemAt(rows, pin.onset) === row);
    const html =
      laneHtml(view.labels, row) +
      (sheet.reference ? laneHtml(sheet.reference, row, true) : "") +
      problems.map((pin) => `<p class="problem">The pin ${escaped(pin.text)} at ${place(pin.onset)} is not met: ${escaped(pin.problem)}.</p>`).join("");
    if (html === row.html) continue;
    row.element.querySelector(".lanes").innerHTML = row.html = html;
    colourNotes(row);
  }
  const width = Math.min(laidOutFor, sheet.width);
  const across = (time) => (width * secondsAt(time)) / secondsAt(sheet.end);
  $("#overview").style.setProperty("--width", width);
  $("#overview div").innerHTML =
    keyRuns(view.labels).map((run) => bandHtml(run, across(run.onset), across(run.end))).join("") +
    view.labels.filter((label) => label.doubtful).map((label) => `<b style="--x:${across(label.onset).toFixed(1)}"></b>`).join("");
}

// Scroll a row clear of the tools and the panel. Of a row that is too tall, show the bass and the labels.
function reveal(time, ahead = false) {
  const box = itemAt(rows, time).element.getBoundingClientRect();
  const panel = $("aside").getBoundingClientRect();
  const top = $("nav").offsetHeight + 4;
  const bottom = (panel.height && panel.left < box.right - 1 ? panel.top : innerHeight) - 8;
  const fits = box.height <= bottom - top;
  if (fits ? box.top >= top && box.bottom <= bottom : Math.abs(box.bottom - bottom) < 2) return;
  const spare = fits ? (bottom - top - box.height) * (ahead ? 1 : 0.6) : 0;
  scrollBy(0, box.bottom - bottom + spare);
}
