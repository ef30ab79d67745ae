// Fields, buttons that do something, and questions that need an answer.

import { download } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { problem } from "./blocks.js";

export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small.muted", {}, hint));

/** `options` is a list of values and their texts. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

/** Runs `work` unless `control` is busy already, and shows its failure in `outlet`. */
export async function attempt(control, outlet, work) {
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  show(outlet);
  try {
    await work();
  } catch (error) {
    show(outlet, problem(error));
  } finally {
    control.ariaBusy = null;
  }
}

export function action(selector, text, outlet, work) {
  const button = h(selector, { type: "button", onclick: () => attempt(button, outlet, work) }, text);
  return button;
}

/** `work` gets the form's data. */
export function form(outlet, work, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    attempt(element, outlet, () => work(new FormData(element)));
  }
  const element = h("form.stack", { onsubmit }, children);
  return element;
}

/** `files` maps each button's text to the path and format of what it saves. `check` may refuse first. */
export function downloads(files, check) {
  const outlet = h("div.outlet");
  const button = ([text, [path, format, query]]) =>
    action("button", text, outlet, async () => {
      await check?.();
      await download({ path, query: { ...query, format } });
    });
  const buttons = Object.entries(files).map(button);
  return h("div.row", { role: "group", "aria-label": "Download" }, h("span.muted", {}, "Download"), buttons, outlet);
}

/** Resolves to the text of the chosen button, or to null. `choices` maps each text to a class. */
export function ask(title, text, choices) {
  return new Promise((resolve) => {
    const choice = ([value, kind]) => h(`button.${kind}`, { onclick: () => dialog.close(value) }, value);
    const cancel = h("button", { onclick: () => dialog.close() }, "Cancel");
    const dialog = h(
      "dialog",
      { "aria-label": title },
      h("h2", {}, title),
      h("p.muted", {}, text),
      h("div.row", {}, cancel, Object.entries(choices).map(choice)),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue || null);
    });
    // Inside `main`, it leaves with its page.
    document.querySelector("main").append(dialog);
    dialog.showModal();
  });
}
