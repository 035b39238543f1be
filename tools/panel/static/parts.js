// What the views share. Text only ever reaches the page as text nodes, never as HTML.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

// Redraws only when the data has changed, so that a button isn't replaced under a finger.
export function draw(parent, data, children) {
  const key = JSON.stringify(data);
  if (parent.dataset.drawn !== key) parent.replaceChildren(...children(data));
  parent.dataset.drawn = key;
}

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 6 });
export const amounts = (sums) =>
  Object.entries(sums).map(([currency, sum]) => `${currency} ${number(sum)}`).join(", ");

export async function api(path, body, pin) {
  const headers = { "Content-Type": "application/json", "X-Supervisor-Pin": pin ?? "" };
  const options = body
    ? { method: "POST", headers, body: JSON.stringify(body) }
    : { signal: AbortSignal.timeout(4000) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The panel's own server doesn't answer.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

let toastTimer;
addEventListener("pointerdown", () => ($("#toast").hidden = true));
export function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 5000);
}

export const order = (command, fields = {}) =>
  api("orders", { command, ...fields }).catch((error) => toast(error.message));

// Shows a form until `submit` succeeds or the operator cancels. A field with options is a list.
export function ask(title, fields, submit) {
  const dialog = $("#dialog"), form = $("#dialog form"), error = $("#dialog .error");
  $("#dialog h2").textContent = title;
  error.textContent = "";
  $("#dialog .fields").replaceChildren(...fields.map(({ label, options, value, ...rest }) => {
    const input = options
      ? element("select", rest, ...options.map((text) => element("option", {}, text)))
      : element("input", { autocomplete: "off", ...rest });
    input.value = value ?? "";
    return element("label", {}, label, input);
  }));
  $("#dialog .cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    $("#dialog .go").disabled = true; // A second tap must not key a note in twice.
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (failure) {
      error.textContent = failure.message;
    }
    $("#dialog .go").disabled = false;
  };
  dialog.showModal();
}

// For what needs a supervisor: adds their name and PIN to the form where the machine asks for one.
export function supervised(status, title, fields, submit) {
  const who = { label: "Your name", name: "who", required: true };
  const pin = { label: "Supervisor's PIN", name: "pin", type: "password", inputMode: "numeric", required: true };
  if (status.needs_pin) ask(title, [...fields, who, pin], submit);
  else if (fields.length) ask(title, [...fields, who], submit);
  else submit({ who: "" }).catch((error) => toast(error.message));
}
