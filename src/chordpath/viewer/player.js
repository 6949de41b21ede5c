const $ = (selector) => document.querySelector(selector);
const lines = document.querySelectorAll("section");
const width = Number(getComputedStyle(document.documentElement).getPropertyValue("--width"));
const chordNotes = piece.labels.flatMap((label) => label.pitches.map((pitch) => [label.seconds, label.end, pitch]));
const AHEAD = 1.5; // Seconds of sound scheduled early: a hidden tab's timers fire only once a second.

let audio, output, timer;
let position = 0; // In the piece's own seconds.

const lastAtMost = (values, value) => Math.max(values.findLastIndex((other) => other <= value), 0);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function interpolate(value, from, to) {
  const i = Math.min(lastAtMost(from, value), from.length - 2);
  const part = Math.min(Math.max((value - from[i]) / (from[i + 1] - from[i]) || 0, 0), 1);
  return to[i] + part * (to[i + 1] - to[i]);
}

const lineStarts = piece.lines.map((line) => line.seconds[0]);
const labelStarts = piece.labels.map((label) => label.seconds);
let shownLabel;

function show(seconds, follow = true) {
  position = seconds;
  const index = lastAtMost(lineStarts, seconds);
  if ($("#cursor").parentNode !== lines[index]) {
    lines[index].append($("#cursor"));
    if (follow) lines[index].scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
  $("#cursor").hidden = false;
  $("#cursor").style.left = `${(100 * interpolate(seconds, piece.lines[index].seconds, piece.lines[index].xs)) / width}%`;
  $("#progress").style.left = `${(100 * seconds) / piece.end}%`;
  $("#clock").value = `${clock(seconds)} / ${clock(piece.end)}`;
  const label = lastAtMost(labelStarts, seconds);
  if (label === shownLabel) return;
  shownLabel = label;
  document.querySelectorAll(".now").forEach((element) => element.classList.remove("now"));
  document.querySelectorAll(`[data-index="${label}"]`).forEach((element) => element.classList.add("now"));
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

function play() {
  pause();
  openOutput();
  const speed = Number($("#speed").value);
  const from = position < piece.end ? position : 0;
  const zero = audio.currentTime + 0.08 - from / speed;
  const tracks = $("#chords").checked ? [piece.notes, chordNotes] : [piece.notes];
  const queues = tracks.map((notes) => notes.filter(([, stop]) => stop > from + 0.01).reverse());
  const tick = () => {
    const now = Math.max((audio.currentTime - zero) * speed, from);
    queues.forEach((queue, held) => {
      while (queue.length && queue.at(-1)[0] < now + AHEAD * speed) {
        const [onset, stop, pitch] = queue.pop();
        const start = Math.max(onset, from);
        sound(pitch, zero + start / speed, (stop - start) / speed, held);
      }
    });
    show(Math.min(now, piece.end));
    if (now > piece.end + 0.3) pause();
  };
  timer = setInterval(tick, 25);
  tick();
  $("#play").textContent = "Pause";
}

function pause() {
  clearInterval(timer);
  timer = undefined;
  output?.disconnect();
  $("#play").textContent = "Play";
}

function seek(seconds, follow) {
  show(seconds, follow);
  if (timer) play();
}

function across(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

$("#play").onclick = () => (timer ? pause() : play());
$("#speed").onchange = $("#chords").onchange = () => seek(position);
$("#overview").onclick = (event) => seek(across(event) * piece.end);
$("#clock").value = `${clock(0)} / ${clock(piece.end)}`;
lines.forEach((line, index) => {
  const { xs, seconds } = piece.lines[index];
  line.firstElementChild.onclick = (event) => seek(interpolate(across(event) * width, xs, seconds), false);
});
addEventListener("keydown", (event) => {
  if (event.code !== "Space" || event.target.matches(".controls *, aside *")) return;
  event.preventDefault();
  $("#play").click();
});
