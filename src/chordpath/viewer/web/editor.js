// What only the editor can do. Every edit is a request that saves the pins and returns the analysis under them.

const POLL = 1500; // Milliseconds between looks for what another tab, or another program, has changed.

// Another meter, pickup or choice of parts needs the music drawn again.
function onThisSheet(next) {
  if (next.drawing === view.drawing) return next;
  location.reload();
  return new Promise(() => {});
}

async function perform(change) {
  const body = JSON.stringify({ ...change, drawing: view.drawing });
  const response = await request(editor.api, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  return onThisSheet(await response.json());
}

async function catchUp() {
  try {
    const response = await request(`${editor.api}&revision=${view.revision}`);
    if (response.status !== 204) show(onThisSheet(await response.json()));
    drawSaved();
  } catch (error) {
    drawSaved(error.message);
  }
}

function drawSaved(problem) {
  $("#saved").className = problem ? "problem" : "";
  $("#saved").textContent = problem ?? (view.saved ? `Saved in ${view.saved}` : "Your work is saved as you go");
}

let polling = false;
setInterval(() => {
  if (polling || document.hidden) return;
  polling = true;
  inTurn(() => catchUp().finally(() => (polling = false)));
}, POLL);

// The shape of a label

const stretch = (label, onset, end) => ({ onset, end, text: label.typed ?? label.reading });
const momentsIn = ({ onset, end }) => sheet.moments.filter((time) => time > onset + EPSILON && time < end - EPSILON);
const neighbour = (by) => view.labels[indexAt(view.labels, selected().onset) + by];

async function moveTo(time) {
  const [before, label] = [neighbour(-1), selected()];
  if (!before || time === undefined || near(time, label.onset) || time > label.end - EPSILON) return say("The label cannot move that way.");
  const left = time > before.onset + EPSILON ? [stretch(before, before.onset, time)] : [];
  await edit({ action: "pin", pins: [...left, stretch(label, time, label.end)] }, `Moved to ${place(time)}.`);
  select(itemAt(view.labels, time), { focus: !document.activeElement.closest("aside") });
}

const moveBy = (by) => moveTo(sheet.moments[indexAt(sheet.moments, selected().onset, Number) + by]);

// At the cursor if it is inside the label. Otherwise on the strongest beat, and of those the nearest to the middle.
async function split() {
  const label = selected();
  const cost = (time) => {
    const bar = itemAt(sheet.bars, time);
    const beat = (time - bar.onset + bar.offset) / bar.beat;
    const weakness = near(time, position) ? -9 : near(beat, 0) ? 0 : near(beat, Math.round(beat)) ? 1 : 2;
    return weakness + Math.abs((time - label.onset) / (label.end - label.onset) - 0.5);
  };
  const [time] = momentsIn(label).sort((a, b) => cost(a) - cost(b));
  if (time === undefined) return say("No note or beat starts inside this label.");
  const pins = [stretch(label, label.onset, time), stretch(label, time, label.end)];
  await edit({ action: "pin", pins }, `Split at ${place(time)}. Now name the second half.`);
  select(itemAt(view.labels, time));
}

async function merge() {
  const end = isOneLabel() ? neighbour(1)?.end : selection.end;
  if (!end) return say("There is no label after this one.");
  await edit({ action: "pin", pins: [stretch(selected(), selection.onset, end)] }, "Merged.");
  select(selected(), { focus: !document.activeElement.closest("aside") });
}

function extend(by) {
  const labels = within(view.labels, selection);
  const last = view.labels[view.labels.indexOf(labels.at(-1)) + by];
  if (by < 0 && labels.length === 1) select({ onset: (neighbour(-1) ?? labels[0]).onset, end: selection.end });
  else if (last) select({ onset: selection.onset, end: last.end }, { at: last.onset });
}

const onSelection = (action) => () => (selection ? action() : say("Choose a label first."));
for (const [key, id, action] of [
  [",", "earlier", () => moveBy(-1)],
  [".", "later", () => moveBy(1)],
  ["s", "split", split],
  ["m", "merge", merge],
]) {
  shortcuts[key] = onSelection(action);
  $(`#${id}`).onclick = () => inTurn(action);
}
shortcuts["Shift+ArrowRight"] = onSelection(() => extend(1));
shortcuts["Shift+ArrowLeft"] = onSelection(() => extend(-1));

// Typing

const { key: keyField, first: firstBar, last: lastBar } = $("#key").elements;

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!selection || target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^[A-GIVa-giv#]$/.test(key)) $("#typed").select(); // The letter then lands in the field.
  else if (key === "k" || (key === "Enter" && target.matches(".chosen"))) {
    event.preventDefault();
    (key === "k" ? keyField : $("#typed")).select();
  }
});

// The focus goes back to the music at once, so that the next keys can be pressed before the answer comes.
function onSubmit(form, field, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = field.value.trim();
    if (!text) return;
    field.value = "";
    focusLabel();
    inTurn(async () => {
      try {
        await action(text);
        form.querySelector(".problem").textContent = "";
      } catch (error) {
        field.value = text;
        field.select();
        throw error;
      }
    }, form.querySelector(".problem"));
  };
}

onSubmit($("#type"), $("#typed"), async (text) => {
  await pinText(text);
  select(selected());
  hear(selected().reading);
});

const across = (first, last) => ({ onset: onItsNotes(first.onset), end: onItsNotes(last.end) });

// One label stands for its whole bars. Several stand for themselves, so that a key can begin on any chord.
function keyRange() {
  const untouched = [firstBar, lastBar].every((field) => field.value === field.defaultValue);
  if (untouched && (sheet.live || !isOneLabel())) return selection;
  const [first, last] = untouched ? inside(selection).map((time) => itemAt(sheet.bars, time)) : [barNamed(firstBar.value), barNamed(lastBar.value)];
  if (last.end <= first.onset) throw new Error("the last bar comes before the first");
  return across(first, last);
}

onSubmit($("#key"), keyField, async (text) => {
  const range = keyRange();
  await edit({ action: "key", pins: [{ ...range, text }] }, `The key of ${barsOf(range)} is pinned.`);
});

$("#cadence").onchange = ({ target: { value } }) =>
  inTurn(() => {
    const { onset, end } = selected();
    return edit({ action: "cadence", pins: [{ onset, end, text: value }] }, value ? "Cadence marked." : "Cadence removed.");
  });

addEventListener("panel", () => {
  const label = selected();
  keyField.placeholder = view.readings[label.reading].key.words;
  [firstBar.value, lastBar.value] = [firstBar.defaultValue, lastBar.defaultValue] = inside(selection).map(barName);
  $("#cadence").value = label.cadence;
  history.replaceState(null, "", `#${selection.onset}`);
});

// The mouse: drag over the music to select bars, drag a label to move it, and click a key to select its stretch.

let drag;

$("#music").addEventListener("pointerdown", (event) => {
  const grip = event.target.closest(".staves, button.label");
  if (!grip || event.pointerType === "touch" || event.button) return;
  const row = rows[grip.closest("section").dataset.row];
  drag = { x: event.clientX, y: event.clientY, row, from: timeUnder(row, event.clientX), onset: grip.dataset.onset };
});

addEventListener("pointermove", (event) => {
  if (!drag || (drag.to === undefined && Math.hypot(event.clientX - drag.x, event.clientY - drag.y) < 8)) return;
  drag.row = rows[event.target.closest?.("section")?.dataset.row] ?? drag.row;
  drag.to = timeUnder(drag.row, event.clientX);
  if (drag.onset) {
    selection = { onset: Number(drag.onset), end: itemAt(view.labels, Number(drag.onset)).end };
    showCursor(snapped(drag.to));
  } else {
    const [first, last] = [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)].map((time) => itemAt(sheet.live ? view.labels : sheet.bars, time));
    selection = across(first, last);
  }
  drawSelection();
});

let dragged = false;

addEventListener("pointerup", () => {
  const { to, onset } = drag ?? {};
  drag = undefined;
  dragged = to !== undefined;
  if (dragged && onset) inTurn(() => moveTo(snapped(to)));
  else if (dragged) select(selection, { at: snapped(to) });
});

addEventListener(
  "click",
  (event) => {
    const { onset, keyAt } = event.target.closest("#music .lane:not(.reference) > *")?.dataset ?? {};
    if (dragged) event.stopPropagation();
    else if (keyAt) select(itemAt(keyRuns(view.labels), Number(keyAt)), { at: Number(keyAt) });
    else if (onset && event.shiftKey) {
      const label = itemAt(view.labels, Number(onset));
      const from = selection ?? label;
      select({ onset: Math.min(from.onset, label.onset), end: Math.max(from.end, label.end) }, { at: label.onset });
    }
    dragged = false;
  },
  { capture: true },
);

// The whole piece

const settings = $("#settings");

settings.onsubmit = (event) => {
  event.preventDefault();
  const { style = "", meter, pickup } = Object.fromEntries(new FormData(settings));
  const without = $$("[name=part]:not(:checked)").map((box) => Number(box.value));
  inTurn(async () => {
    await edit({ action: "settings", style, meter, pickup, without }, "Analysed again.");
    $("#options").hidePopover();
  }, settings.querySelector(".problem"));
};

$("#export").onclick = (event) => {
  const format = event.target.closest("button")?.dataset.format;
  if (!format) return;
  $("#export").hidePopover();
  inTurn(async () => {
    say(`Exporting ${format}…`);
    const response = await request(`${editor.api}&format=${format}`);
    const download = decodeURIComponent(response.headers.get("File-Name"));
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
    say(`Exported ${download}.`);
  });
};

$("#check").onclick = () =>
  inTurn(async () => {
    show(await perform({ action: "check" }));
    say(view.message);
  });

addEventListener("view", () => {
  for (const name of ["style", "meter", "pickup"]) {
    if (settings.elements[name]) settings.elements[name].value = view.settings[name];
  }
  for (const box of $$("[name=part]")) box.checked = !view.settings.without.includes(Number(box.value));
  settings.querySelector(".problem").textContent = "";
  $("#check").textContent = view.checked ? "✓ Checked" : "Checked";
  $("#check").ariaPressed = view.checked;
  $("#check").title = view.checked ? "These labels are written beside the piece" : "Write these labels beside the piece, to train on";
  drawSaved();
});

start(firstView);
if (location.hash) select(itemAt(view.labels, Number(location.hash.slice(1)) || 0));
