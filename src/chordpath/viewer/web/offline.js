// Pins without a server. Nothing is decoded again: a chosen reading takes its label's place, and is kept in the
// browser's storage until it is saved. Python has written the line of the pins file for every reading.

const file = sheet.pinsFile;
const past = [];
const future = [];
let state = { chosen: {}, removed: [] }; // The reading for a label's onset, and the ids of earlier pins.
let atRisk = false;

function load() {
  try {
    state = JSON.parse(localStorage.getItem(file.storage)) ?? state;
  } catch {
    // A browser that refuses storage, as in a notebook's frame, warns before it drops the pins.
  }
}

function store() {
  try {
    localStorage.setItem(file.storage, JSON.stringify(state));
  } catch {
    atRisk = true;
  }
}

function currentView() {
  const pins = firstView.pins.filter((pin) => !state.removed.includes(pin.id));
  const labels = firstView.labels.map((label) => {
    const text = state.chosen[label.onset];
    const pinned = label.pinned && pins.some((pin) => pin.kind === "chord" && overlap(pin, label));
    if (!text) return { ...label, pinned };
    const { onset, end } = label;
    const { symbol, room, key, numeral } = firstView.readings[text];
    pins.push({ id: `new ${onset}`, onset, end, kind: "chord", text: `${key.name}: ${numeral}`, line: label.lines[text] });
    return { ...label, reading: text, symbol, room: Math.max(room, label.room), pinned: true, doubtful: false, rival: "", again: false, choices: choices(label) };
  });
  return { ...firstView, labels, pins: pins.sort((a, b) => a.onset - b.onset), canUndo: past.length > 0, canRedo: future.length > 0 };
}

async function perform({ action, pins = [], ids = [] }) {
  load();
  if (action === "undo" || action === "redo") {
    const [from, to] = action === "undo" ? [past, future] : [future, past];
    to.push(state);
    state = from.pop();
  } else {
    past.push(structuredClone(state));
    future.length = 0;
    for (const { onset, text } of pins) {
      state.chosen[onset] = text;
      state.removed.push(...firstView.pins.filter((pin) => pin.kind === "chord" && near(pin.onset, onset)).map((pin) => pin.id));
    }
    for (const id of ids) {
      if (id.startsWith("new ")) delete state.chosen[id.slice(4)];
      else state.removed.push(id);
    }
  }
  store();
  return currentView();
}

$("#save").onclick = () => {
  const blob = new Blob([file.head, ...view.pins.map((pin) => pin.line)], { type: "text/tab-separated-values" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file.name }).click();
  atRisk = false;
};

addEventListener("view", () => ($("#save").hidden = !view.pins.length && !firstView.pins.length));
addEventListener("beforeunload", (event) => atRisk && event.preventDefault());
addEventListener("storage", () => {
  load();
  show(currentView());
});

load();
start(currentView());
