// Playback, and the cursor that follows it.

const AHEAD = 1.5; // Seconds of sound scheduled early: a hidden tab's timers fire only once a second.
const cursor = Object.assign(document.createElement("i"), { id: "cursor" });
const duration = secondsAt(sheet.end);

let audio, output, timer, sounding;
let position = 0; // In quarter notes.

const buttonsOf = (label) => $$(`#music [data-onset="${label.onset}"]`);

function showCursor(time = position) {
  position = time;
  const row = itemAt(rows, time);
  if (cursor.parentNode !== row.element) {
    row.element.append(cursor);
    if (timer) reveal(time, true);
  }
  cursor.style.setProperty("--x", xOf(row, time) - 3);
  $("#progress").style.left = `${(100 * secondsAt(time)) / duration}%`;
  $("#clock").textContent = `${clock(secondsAt(time))} / ${clock(duration)}`;
  const label = timer && itemAt(view.labels, time);
  if (label === sounding) return;
  for (const button of $$(".now")) button.classList.remove("now");
  for (const button of (sounding = label) ? buttonsOf(label) : []) button.classList.add("now");
}

function openOutput() {
  audio ??= new AudioContext();
  audio.resume();
  output?.disconnect();
  output = new DynamicsCompressorNode(audio);
  output.connect(audio.destination);
}

// A struck note dies away, like a piano's. A held one is a soft organ.
function sound(pitch, start, length, held) {
  const periodicWave = new PeriodicWave(audio, { imag: held ? [0, 1, 0.3, 0.2, 0.1] : [0, 1, 0.45, 0.2, 0.12, 0.05, 0.03] });
  const oscillator = new OscillatorNode(audio, { periodicWave, frequency: 440 * 2 ** ((pitch - 69) / 12) });
  const volume = new GainNode(audio, { gain: 0 });
  const stop = start + Math.max(length, 0.05);
  volume.gain.setValueAtTime(0, start).linearRampToValueAtTime(held ? 0.04 : 0.12, start + 0.008);
  if (!held) volume.gain.setTargetAtTime(0.015, start + 0.008, 0.45);
  volume.gain.setTargetAtTime(0, stop, 0.03);
  oscillator.connect(volume).connect(output);
  oscillator.start(start);
  oscillator.stop(stop + 0.2);
}

function hear(reading) {
  if (timer) return;
  openOutput();
  for (const pitch of view.readings[reading].pitches) sound(pitch, audio.currentTime + 0.03, 1, false);
}

function play() {
  clearInterval(timer);
  openOutput();
  const speed = Number($("#speed").value);
  const from = position < sheet.end - EPSILON ? secondsAt(position) : 0;
  const zero = audio.currentTime + 0.08 - from / speed;
  const chords = ($("#chords").checked ? view.labels : []).flatMap(({ onset, end, reading }) =>
    view.readings[reading].pitches.map((pitch) => [secondsAt(onset), secondsAt(end), pitch]),
  );
  const queues = [sheet.notes, chords].map((notes) => notes.filter(([, stop]) => stop > from + 0.01).reverse());
  const tick = () => {
    const now = Math.max((audio.currentTime - zero) * speed, from);
    queues.forEach((queue, held) => {
      while (queue.length && queue.at(-1)[0] < now + AHEAD * speed) {
        const [onset, stop, pitch] = queue.pop();
        const start = Math.max(onset, from);
        sound(pitch, zero + start / speed, (stop - start) / speed, held);
      }
    });
    showCursor(timeAt(now));
    if (now > duration + 0.3) pause();
  };
  timer = setInterval(tick, 25);
  tick();
  reveal(position, true);
  $("#play").textContent = "Pause";
}

function pause() {
  clearInterval(timer);
  timer = undefined;
  output?.disconnect();
  showCursor();
  $("#play").textContent = "Play";
}

function seek(time) {
  showCursor(time);
  if (timer) play();
}

$("#play").onclick = () => (timer ? pause() : play());
$("#speed").onchange = $("#chords").onchange = () => seek(position);

// Space plays and pauses, except on a control that was reached by Tab while nothing plays.
let tabbed = false;
let spaceTaken = false;
addEventListener("pointerdown", () => (tabbed = false));
addEventListener("keydown", (event) => {
  tabbed ||= event.key === "Tab";
  if (event.key !== " " || event.target.matches("input:not([type=checkbox])")) return;
  spaceTaken = Boolean(timer) || !tabbed || !event.target.matches("button:not(.label), input, select");
  if (!spaceTaken) return;
  event.preventDefault();
  if (!event.repeat) $("#play").click();
});
addEventListener("keyup", (event) => {
  if (event.key === " " && spaceTaken) event.preventDefault();
  spaceTaken = false;
});
