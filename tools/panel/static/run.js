import { $, amounts, api, ask, draw, element, number, order, supervised } from "./parts.js";

const MODES = ["fitness", "count", "single", "denomination", "face", "orientation", "series", "atm"];

function changeMode({ mode, modes }) {
  ask("Mode and strap", [
    { label: "Mode", name: "mode", options: [...new Set([...MODES, ...modes])], value: mode.mode },
    { label: "Notes in a strap", name: "strap", type: "number", min: 1, value: mode.strap },
    { label: "Or a strap's value", name: "strap_value", inputMode: "decimal", value: mode.strap_value },
    { label: "Value, for single", name: "value", inputMode: "decimal", value: mode.value },
  ], (form) => api("orders", {
    command: "mode",
    mode: form.mode,
    strap: form.strap ? Number(form.strap) : null,
    strap_value: form.strap_value || null,
    value: (form.mode === "single" && form.value) || null,
  }));
}

function openDeposit({ deposit }) {
  ask("Close this deposit and open the next", [
    { label: "Reference", name: "reference", maxLength: 200 },
    { label: "Operator", name: "who", maxLength: 200, value: deposit.operator },
    { label: "Declared currency", name: "currency", maxLength: 8 },
    { label: "Declared amount", name: "amount", inputMode: "decimal" },
  ], async ({ reference, who, currency, amount }) => {
    if (Boolean(currency) !== Boolean(amount)) throw new Error("Give both the currency and the amount, or neither.");
    await api("orders", { command: "deposit", reference, who, declared: amount ? { [currency]: amount } : {} });
  });
}

function recount(status, pocket) {
  const currencies = Object.keys(status.summary.pockets[pocket]?.value ?? {});
  supervised(status, `All that ${pocket} has had in this deposit, counted by hand`, [
    { label: "Notes", name: "notes", type: "number", min: 0, required: true },
    ...currencies.map((currency) => ({ label: `Value in ${currency}`, name: `in ${currency}`, inputMode: "decimal", required: true })),
    { label: "Why", name: "why", required: true, value: "Recount after a fault" },
  ], (form) => api("orders", {
    command: "recount", pocket, notes: Number(form.notes), who: form.who, why: form.why,
    value: Object.fromEntries(currencies.map((currency) => [currency, form[`in ${currency}`]])),
  }, form.pin));
}

export function showFaults(latest) {
  const button = (text, onclick) => element("button", { onclick }, text);
  const remedies = {
    jam: () => [button("Jam cleared", () => order("clear"))],
    suspect: () => [button("Set aside", () => order("start"))],
    full: ([pocket]) => [button("Emptied", () => order("empty", { pocket }))],
    recount: ([pocket]) => [button(`Recount ${pocket}`, () => recount(latest(), pocket))],
  };
  draw($("#faults"), latest().faults, (faults) => faults.map(({ kind, text, pockets }) =>
    element("div", { className: "fault" }, element("p", {}, text), ...(remedies[kind]?.(pockets) ?? []))));
}

export function setUp(latest) {
  $("#start").onclick = () => order("start");
  $("#stop").onclick = () => order("stop");
  $("#change-mode").onclick = () => changeMode(latest());
  $("#new-deposit").onclick = () => openDeposit(latest());
}

export function show({ summary, holding, mode, deposit, batch, faults, notes_per_minute }) {
  const full = faults.filter(({ kind }) => kind === "full").flatMap(({ pockets }) => pockets);
  // Pockets of an earlier mode stay on show while the deposit has notes in them.
  const pockets = Object.entries(summary.pockets).filter(([name, total]) => total.notes || name in holding || name === "reject");
  $("#pockets").replaceChildren(...pockets.map(([name, total]) =>
    element("div", { className: `card pocket${full.includes(name) ? " full" : ""}` },
      element("h2", {}, name),
      element("p", { className: "count" }, number(total.notes)),
      element("p", { className: "value" }, amounts(total.value)),
      Boolean(mode.strap || mode.strap_value) && element("small", {}, name in holding ? `${number(holding[name])} in the pocket` : "\u00a0"))));
  $("#tally").textContent = `Fed ${number(summary.fed)} · on the belt ${summary.on_belt} · lost ${summary.unaccounted - summary.on_belt} · late ${summary.late} · ${number(notes_per_minute)} notes a minute`;
  const strap = mode.strap ? `straps of ${mode.strap}` : mode.strap_value && `straps worth ${mode.strap_value}`;
  $("#mode").textContent = [mode.mode, mode.value, strap].filter(Boolean).join(", ");
  $("#deposit").textContent = deposit.reference || `Batch ${batch}`;
}
