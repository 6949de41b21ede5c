// The selection, its panel and the keyboard. `perform(edit)`, from editor.js or offline.js, gives the next view.

let selection; // A stretch of time: one label, several, or some bars.
let queue = Promise.resolve();
let fading;

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const selected = () => itemAt(view.labels, selection?.onset ?? position);
const isOneLabel = () => near(selection.onset, selected().onset) && near(selection.end, selected().end);
const enable = (button, enabled) => button.setAttribute("aria-disabled", !enabled);
const choices = (label) => label.choices ?? [[label.reading, label.percent], ...label.others];
const nameOf = (text) => `${view.readings[text].key.name}: ${view.readings[text].numeral}`;

function say(text, isProblem = false) {
  clearTimeout(fading);
  Object.assign($("#status"), { textContent: text, className: isProblem ? "problem" : "" });
  fading = setTimeout(() => ($("#status").textContent = ""), isProblem ? 15000 : 5000);
}

function pinsHtml(pins) {
  return pins
    .map((pin) => `<li><button class="plain" data-go="${pin.onset}"><b>${escaped(pin.text)}</b> ${pin.kind === "key" ? barsOf(pin) : place(pin.onset)}</button>
      <button data-unpin="${escaped(pin.id)}" aria-label="Remove the pin ${escaped(pin.text)} at ${place(pin.onset)}">Remove</button>
      ${pin.problem ? `<p class="problem">Not met: ${escaped(pin.problem)}.</p>` : ""}</li>`)
    .join("");
}

function drawPanel() {
  $("#panel").hidden = !selection;
  if (!selection) return;
  const label = selected();
  $("#place").textContent = capital(isOneLabel() ? place(label.onset) : barsOf(selection));
  $("#was").textContent = isOneLabel() ? (changed.get(label.onset) ?? "") : plural(within(view.labels, selection).length, "label");
  $("#readings").innerHTML = (isOneLabel() ? choices(label) : [])
    .map(([text, percent], index) => {
      const { numeral, key, symbol } = view.readings[text];
      const current = text === label.reading;
      return `<button data-reading="${escaped(text)}" aria-pressed="${current && label.pinned}" class="${current ? "current" : ""}">
        <kbd>${index + 1}</kbd> <span class="numeral">${escaped(numeral)}</span>
        <span>${key.words} <span class="quiet">${escaped(current ? label.symbol : symbol)}</span></span>
        <span>${current && label.pinned ? "pinned" : `${percent}%`}</span></button>`;
    })
    .join("");
  $("#panel .pins").innerHTML = pinsHtml(view.pins.filter((pin) => overlap(pin, selection)));
  dispatchEvent(new Event("panel"));
}

function drawSelection() {
  for (const element of $$(".selection")) element.remove();
  for (const button of $$('#music [tabindex="0"], .chosen')) Object.assign(button, { tabIndex: -1 }).classList.remove("chosen");
  const [button] = buttonsOf(selected());
  if (button) button.tabIndex = 0; // One stop for all labels, so that Tab leads straight to the panel.
  if (selection && isOneLabel()) for (const each of buttonsOf(selected())) each.classList.add("chosen");
  for (const row of selection ? within(rows, selection) : []) {
    const left = xOf(row, Math.max(selection.onset, row.onset)) - 4;
    const right = xOf(row, selection.end) - (selection.end < row.end - EPSILON ? 4 : 0);
    row.element.insertAdjacentHTML("afterbegin", `<i class="selection" style="--x:${left};--w:${right - left}"></i>`);
  }
}

const focusLabel = () => buttonsOf(selected())[0]?.focus({ preventScroll: true });

function select(range, { at = range?.onset, focus = !document.activeElement.matches("#panel input") } = {}) {
  selection = range && { onset: range.onset, end: range.end };
  for (const problem of $$("#panel form .problem")) problem.textContent = "";
  drawPanel();
  drawSelection();
  if (focus) focusLabel();
  if (!range) return;
  seek(at);
  reveal(at);
}

function drawHeader() {
  const doubtful = view.labels.filter((label) => label.doubtful).length;
  $("#summary").innerHTML = `${escaped(view.summary)} ${plural(view.labels.length, "label")}, <span class="${doubtful ? "doubtful" : ""}">${doubtful || "none"} doubtful</span>.`;
  $("#notices").innerHTML = view.notices.map((notice) => `<li>${escaped(capital(notice))}</li>`).join("");
  $("#cadence-legend").hidden = ![...view.labels, ...(sheet.reference ?? [])].some((label) => label.cadence || label.phraseEnd);
  $("#pin-count").textContent = plural(view.pins.length, "pin");
  $("#pins ul").innerHTML = pinsHtml(view.pins) || '<li class="quiet">None yet. A reading that you choose becomes a pin.</li>';
  enable($("#undo"), view.canUndo);
  enable($("#redo"), view.canRedo);
  enable($("#doubt"), doubtful);
}

// Show a view, keeping the selection and the focus. Returns the labels that differ from those of the last one.
function show(next) {
  const before = view ?? next;
  const focused = document.activeElement;
  const home = focused.closest("#readings, #pins");
  const wasOneLabel = selection && isOneLabel();
  changed = new Map();
  for (const label of next.labels) {
    const other = within(before.labels, label).find((old) => old.reading !== label.reading);
    if (other) changed.set(label.onset, `Was ${nameOf(other.reading)}`);
  }
  view = next;
  if (wasOneLabel) selection = { onset: selected().onset, end: selected().end };
  drawHeader();
  drawLanes();
  drawPanel();
  drawSelection();
  showCursor();
  dispatchEvent(new Event("view"));
  if (!focused.isConnected) {
    const heir = home?.querySelector(".current, [data-unpin]");
    if (heir) heir.focus({ preventScroll: true });
    else focusLabel();
  }
  return view.labels.filter((label) => changed.has(label.onset));
}

// Keys act in the order in which they were pressed, each on the result of the edits before it.
function inTurn(action, problemLine) {
  queue = queue.then(action).catch((error) => {
    if (problemLine) problemLine.textContent = capital(error.message);
    else say(capital(error.message), true);
  });
}

async function edit(change, done) {
  document.body.ariaBusy = true;
  const next = await perform(change).finally(() => (document.body.ariaBusy = null));
  const neighbours = show(next).filter((label) => !change.pins?.some((pin) => overlap(pin, label)));
  const where = neighbours.length && barsOf({ onset: neighbours[0].onset, end: neighbours.at(-1).end });
  const count = plural(neighbours.length, change.pins ? "other label" : "label");
  say(`${done}${neighbours.length ? ` ${count} changed, in ${where}.` : ""}`);
}

async function pinText(text, range = selection) {
  await edit({ action: "pin", pins: [{ onset: range.onset, end: range.end, text }] }, "Pinned.");
}

async function choose(text) {
  hear(text);
  await pinText(text);
}

const unpin = (ids) => edit({ action: "unpin", ids }, "Removed.");

async function travel(action) {
  if (!(action === "undo" ? view.canUndo : view.canRedo)) return say(`There is nothing to ${action}.`);
  const before = view.pins;
  await edit({ action }, action === "undo" ? "Undone." : "Redone.");
  const missing = (pins, others) => pins.find((pin) => !others.some((other) => other.id === pin.id));
  const pin = missing(view.pins, before) ?? missing(before, view.pins);
  if (pin) select(itemAt(view.labels, pin.onset), { focus: !document.activeElement.closest("nav") });
}

function step(by) {
  const index = indexAt(view.labels, selection && by > 0 ? selection.end - 2 * EPSILON : selected().onset);
  select(view.labels[index + (selection ? by : 0)] ?? selected());
}

function nextDoubtful(backwards) {
  const doubtful = view.labels.filter((label) => label.doubtful);
  const from = selection ? selection.onset : position - 2 * EPSILON;
  const label = backwards
    ? (doubtful.findLast(({ onset }) => onset < from - EPSILON) ?? doubtful.at(-1))
    : (doubtful.find(({ onset }) => onset > from + EPSILON) ?? doubtful[0]);
  if (label) select(label);
  else say("No label is doubtful.");
}

// The bar of that number, looking from the movement of the cursor on. A live performance has times instead.
function barNamed(text) {
  if (sheet.live) {
    const seconds = text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
    if (!text.trim() || !(seconds <= duration)) throw new Error(`give a time from 0:00 to ${clock(duration)}`);
    return { onset: timeAt(seconds), end: timeAt(seconds + 1) };
  }
  const bars = sheet.bars.filter((bar) => String(bar.number) === text.trim());
  if (!bars.length) throw new Error(`there is no bar ${text}`);
  const movement = sheet.movements[indexAt(sheet.movements, position, Number)];
  const bar = bars.find(({ onset }) => onset >= movement) ?? bars[0];
  return { onset: bar.onset, end: (bars.find(({ onset, offset }) => offset && near(onset, bar.end)) ?? bar).end };
}

const shortcuts = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  n: () => nextDoubtful(false),
  N: () => nextDoubtful(true),
  Delete: () => {
    const here = view.pins.filter((pin) => selection && overlap(pin, selection));
    const chords = here.filter((pin) => pin.kind === "chord");
    return here.length ? unpin((chords.length ? chords : here).map((pin) => pin.id)) : say("There is no pin here.");
  },
};
shortcuts.Backspace = shortcuts.Delete;
for (const index of [0, 1, 2, 3]) {
  shortcuts[index + 1] = () => selection && isOneLabel() && choices(selected())[index] && choose(choices(selected())[index][0]);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && !$(":popover-open")) return target.matches("input") ? focusLabel() : select(undefined);
  if (target.matches("input:not([type=checkbox]), select") || event.altKey || event.defaultPrevented) return;
  let action = shortcuts[`${event.shiftKey && key.length > 1 ? "Shift+" : ""}${key}`];
  if (event.ctrlKey || event.metaKey) {
    action = /^[yz]$/i.test(key) && (() => travel(event.shiftKey || key === "y" ? "redo" : "undo"));
  } else if (key === "j") {
    event.preventDefault();
    $("#bar").select();
  }
  if (!action) return;
  event.preventDefault();
  inTurn(action);
});

addEventListener("click", (event) => {
  const target = event.target.closest("button");
  const { onset, reading, go, unpin: id } = target?.dataset ?? {};
  if (reading) inTurn(() => choose(reading));
  else if (id) inTurn(() => unpin([id]));
  else if (go) {
    $("#pins").hidePopover();
    select(itemAt(view.labels, Number(go)));
  } else if (onset && !(event.shiftKey && shortcuts["Shift+ArrowRight"])) {
    const label = itemAt(view.labels, Number(onset));
    select(label, { at: Math.max(label.onset, rows[target.closest("section").dataset.row].onset), focus: false });
    target.focus({ preventScroll: true });
    hear(label.reading);
  }
});

// The moment at which a label may start that is nearest to a time.
function snapped(time) {
  const index = indexAt(sheet.moments, time, Number);
  const [before, after = Infinity] = sheet.moments.slice(index, index + 2);
  return time - before < 2 * (after - time) ? before : after;
}

$("#music").onclick = (event) => {
  if (!event.target.closest(".staves")) return;
  const at = snapped(timeUnder(rows[event.target.closest("section").dataset.row], event.clientX));
  if (selection) select(itemAt(view.labels, at), { at });
  else seek(at);
};

$("#overview").onclick = (event) => {
  const box = event.currentTarget.getBoundingClientRect();
  seek(timeAt((duration * (event.clientX - box.left)) / box.width));
  reveal(position);
};

$("#go").onsubmit = (event) => {
  event.preventDefault();
  const text = $("#bar").value;
  $("#bar").value = "";
  inTurn(() => {
    const at = onItsNotes(barNamed(text).onset);
    select(itemAt(view.labels, at), { at });
  });
};

$("#doubt").onclick = () => inTurn(() => nextDoubtful(false));
$("#undo").onclick = () => inTurn(() => travel("undo"));
$("#redo").onclick = () => inTurn(() => travel("redo"));
for (const menu of $$("[popover]")) menu.onbeforetoggle = () => menu.style.setProperty("--top", `${$("nav").getBoundingClientRect().bottom}px`);
$("#close").onclick = () => select(undefined);
$("#symbols").onchange = (event) => $("#music").classList.toggle("no-symbols", !event.target.checked);

function redraw(width) {
  const before = laidOutFor;
  layOut(width);
  if (laidOutFor === before) return;
  drawLanes();
  drawSelection();
  showCursor();
}

function start(first) {
  layOut();
  show(first);
  addEventListener("resize", () => redraw());
  addEventListener("beforeprint", () => redraw(sheet.width));
  addEventListener("afterprint", () => redraw());
}
