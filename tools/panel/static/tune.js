import { $, api, draw, element, number, supervised, toast } from "./parts.js";

const slider = $("#soil-limit");
let latest, asked = 0, askedAt = 0;

async function preview() {
  const mine = ++asked, limit = Number(slider.value);
  askedAt = Date.now();
  const { notes, would_be_unfit, edges, counts } = await api(`soil?soil=${limit}`);
  if (mine !== asked) return;
  $("#histogram").replaceChildren(...counts.map((count, bin) => {
    const bar = element("div", { className: edges[bin] >= limit ? "over" : "", title: `${count} from ${edges[bin]}` });
    bar.style.height = `${(100 * count) / Math.max(...counts, 1)}%`;
    return bar;
  }));
  const now = latest().limits.soil;
  const rate = notes ? `${((100 * would_be_unfit) / notes).toFixed(1)}% of ${number(notes)} notes would be unfit.` : "No notes have been graded yet.";
  $("#what-if").replaceChildren(element("strong", {}, `Limit ${limit.toFixed(3)}`), ` (in use: ${now.toFixed(3)}). ${rate}`);
  $("#apply-limit").disabled = limit === now;
}

export function setUp(status) {
  latest = status;
  let pause;
  slider.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(() => preview().catch((error) => toast(error.message)), 80);
  };
  $("#apply-limit").onclick = () => supervised(latest(), `Set the soil limit to ${slider.value}`, [], async ({ who, pin }) => {
    await api("orders", { command: "limits", limits: { soil: Number(slider.value) }, who }, pin);
    askedAt = 0;
  });
}

export async function show({ limits, machine }, entered) {
  if (entered) slider.value = limits.soil;
  const facts = {
    "LED, against calibration": machine.led.map((share) => `${Math.round(100 * share)}%`).join(", "),
    Glass: machine.dirt_mm.flat().length ? `Dirty near ${machine.dirt_mm.flat().join(", ")} mm` : "No dirt seen",
    "Packets lost": number(machine.lost_packets),
    "Faces seen": String(machine.faces),
    Detectors: machine.detectors.join(", ") || "None",
  };
  draw($("#health"), facts, () => Object.entries(facts).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
  if (entered || Date.now() - askedAt > 5000) await preview();
}
