// Sending files to be read. One that is refused opens as a table, where its columns can be chosen.

import { call, onlyIf } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { counted } from "../core/format.js";
import { problem } from "./blocks.js";
import { field, form } from "./controls.js";
import { dropZone } from "./drop.js";
import { preview } from "./preview.js";

export const GRAPH_FILE = { roles: { head: "Head column", relation: "Relation column", tail: "Tail column" } };
export const LABEL_FILE = {
  roles: {
    id: "Name column",
    label: "Label column",
    description: "Description column",
    aliases: "Aliases column",
    type: "Type column",
  },
  choices: { of: ["Labels of", { entities: "Entities", relations: "Relations" }] },
};

/** The last upload, kept so that it can be read again with other options: `{etag, file, query}`. */
let last = null;

export const lastUpload = ({ etag }) => (last?.etag === etag ? last : null);

export const uploadRequest = (id, file, query) => ({ method: "PUT", path: `kg/${id}`, query, file });

/** Creates a graph, or replaces exactly the one that is given. */
export async function upload(id, file, query, replaces) {
  const { etag } = await call({
    ...uploadRequest(id, file, { ...query, filename: file.name }),
    headers: onlyIf(replaces),
  });
  last = { etag, file, query };
}

/** Returns the element, with `get()` and `set(names)`. */
export function symmetricField(names = []) {
  const input = h("textarea", { rows: 1, placeholder: "One a line" }, names.join("\n"));
  return {
    element: field("Relations that hold both ways", input),
    get: () => input.value.split(/\r?\n/).filter((name) => name.trim()),
    set: (names) => (input.value = names.join("\n")),
  };
}

/**
 * A form that gives each chosen file to `send(file, query)`, which returns false if the person thinks better of it.
 * `done` runs once all are through. With `multiple`, several may be chosen. `extra` holds further fields.
 * Returns the element, and `reopen({file, query})` to read an earlier file in another way.
 */
export function fileForm({ kind, prompt, hint, submit, multiple, extra, send, done }) {
  const outlet = h("div.outlet");
  const reading = preview(kind);
  const zone = dropZone(prompt, hint, choose, multiple);
  const waiting = h("span.muted");
  const skip = h("button", { type: "button", onclick: () => choose(files.slice(1)) }, "Skip this file");
  const buttons = h("div.row", { hidden: true }, h("button.primary", {}, submit), skip, waiting);
  const element = form(outlet, sendAll, zone.element, outlet, reading.element, extra, buttons);
  let files = [];

  /** What was said of one file never applies to the next. */
  function hold(held) {
    files = held;
    reading.close();
    zone.name(files[0]);
    buttons.hidden = !files.length;
    skip.hidden = files.length < 2;
    show(waiting, files.length > 1 && `${counted(files.length - 1, "more file")} to go`);
  }

  function choose(chosen) {
    if (element.ariaBusy) return;
    if (chosen.length > 1 && !multiple) return show(outlet, problem({ message: "Choose one file at a time." }));
    hold(chosen);
    element.requestSubmit();
  }

  async function sendAll() {
    while (files.length) {
      const sent = await send(files[0], reading.values()).catch(async (error) => {
        if (error.status === 422) await reading.open(files[0]);
        throw error;
      });
      if (sent === false) return;
      hold(files.slice(1));
      if (!files.length) await done();
    }
  }

  function reopen({ file, query }) {
    if (files.length) return;
    hold([file]);
    reading.open(file, query);
  }

  return { element, reopen };
}
