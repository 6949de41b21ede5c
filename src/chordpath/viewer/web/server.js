// Requests to the editor's server, and files dropped on either of its pages.

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The editor has stopped. Your earlier work is saved: run chordpath edit again to go on.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function upload(files) {
  const addresses = [];
  const problems = [];
  for (const file of files) {
    say(`Reading ${file.name}…`);
    await request(`${editor.home}upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file })
      .then(async (response) => addresses.push(await response.text()))
      .catch((error) => problems.push(error.message));
  }
  if (addresses.length && problems.length) problems.push(`${addresses.length} added: reload the list to see them.`);
  if (problems.length) say(problems.join("\n"), true);
  else if (addresses.length) location.assign(addresses.length > 1 ? editor.home : addresses[0]);
}

addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});
