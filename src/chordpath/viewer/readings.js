const panel = $("#readings");
const pins = new Map(); // A label's index, and the reading chosen for it.

function togglePin(index, reading) {
  if (pins.get(index) === reading) pins.delete(index);
  else pins.set(index, reading);
  document.querySelectorAll(`[data-index="${index}"]`).forEach((label) => label.classList.toggle("pinned", pins.has(index)));
  $("#save").hidden = !pins.size;
  $("#save").textContent = `Save ${pins.size} pin${pins.size > 1 ? "s" : ""}`;
  listReadings(index);
}

function listReadings(index) {
  const table = panel.querySelector("table");
  panel.querySelector("strong").textContent = piece.labels[index].place;
  table.replaceChildren();
  for (const reading of piece.labels[index].readings) {
    const row = table.insertRow();
    for (const text of [...reading.shown, `${reading.percent}%`]) row.insertCell().textContent = text;
    const button = row.insertCell().appendChild(document.createElement("button"));
    button.textContent = "Pin";
    button.ariaPressed = pins.get(index) === reading;
    button.onclick = () => togglePin(index, reading);
  }
}

$("main").onclick = (event) => {
  const label = event.target.closest(".mark");
  panel.hidden = !label;
  if (!label) return;
  const index = Number(label.dataset.index);
  listReadings(index);
  const box = label.getBoundingClientRect();
  const page = document.body.getBoundingClientRect();
  panel.style.left = `${Math.min(box.left - page.left, page.width - panel.offsetWidth)}px`;
  panel.style.top = `${box.bottom - page.top + 8}px`;
  seek(piece.labels[index].seconds, false);
  if (timer) return;
  openOutput();
  for (const pitch of piece.labels[index].pitches) sound(pitch, audio.currentTime + 0.03, 1, false);
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") panel.hidden = true;
});

$("#save").onclick = () => {
  const onsets = piece.labels.map((label) => label.pin[0]);
  const earlier = piece.pins.filter(([onset]) => !pins.has(lastAtMost(onsets, onset)));
  const chosen = [...pins].map(([index, { key, numeral }]) => [...piece.labels[index].pin, key, numeral]);
  const rows = [["onset", "measure", "beat", "key", "numeral"], ...[...earlier, ...chosen].sort((a, b) => a[0] - b[0])];
  const text = rows.map((row) => `${row.join("\t")}\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
  link.download = "pins.tsv";
  link.click();
};
