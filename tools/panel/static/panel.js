import { $, api, toast } from "./parts.js";
import * as review from "./review.js";
import * as run from "./run.js";
import * as teach from "./teach.js";
import * as tune from "./tune.js";

const VIEWS = { run, review, tune, teach };
const STATES = { sorting: "Sorting", stopped: "Stopped", paused: "Paused", waiting: "Hopper empty" };
const POLL_MS = 400;
let status, shownView;

const viewName = () => (Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "run");

function navigate() {
  for (const name of Object.keys(VIEWS)) {
    $(`#${name}-view`).hidden = name !== viewName();
    $(`nav a[href="#${name}"]`).ariaCurrent = name === viewName() ? "page" : null;
  }
}

function showLost(error) {
  document.body.classList.toggle("lost", Boolean(error));
  $("main").inert = $("#faults").inert = Boolean(error);
  $("#lost").hidden = !error;
  if (!error) return;
  $("#state").textContent = "No contact";
  $("#lost").textContent = `Lost the sorter: these figures are old, and the machine may still be running. ${error.message}`;
}

async function refresh() {
  try {
    status = await api("status");
  } catch (error) {
    return showLost(error);
  }
  showLost(null);
  $("#state").textContent = STATES[status.state];
  $("#machine").textContent = `${status.machine.module}${status.machine.simulated ? " (simulated)" : ""}`;
  run.showFaults(() => status);
  const entered = shownView !== viewName();
  shownView = viewName();
  try {
    await VIEWS[shownView].show(status, entered);
  } catch (error) {
    toast(error.message);
  }
}

for (const view of Object.values(VIEWS)) view.setUp(() => status);
addEventListener("hashchange", navigate);
$("main").inert = true;
navigate();
for (;;) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
