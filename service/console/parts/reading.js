// Choosing a file, and saying how it is to be read.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, select } from "./controls.js";

const SEPARATORS = ["tab", "comma", "semicolon", "pipe", "space"];

/** The last upload, kept so that it can be read again with other options: `{id, version, file, query}`. */
let last = null;

export const lastUpload = ({ id, version }) => (last?.id === id && last.version === version ? last : null);

export function uploadRequest(id, file, query) {
  return { method: "PUT", path: `kg/${id}`, query, file };
}

/** Creates a graph, or with `replaces`, replaces exactly that version of it. */
export async function upload(id, file, query, replaces) {
  const headers = replaces ? { "If-Match": replaces.version } : { "If-None-Match": "*" };
  const { version } = await call({ ...uploadRequest(id, file, { ...query, filename: file.name }), headers });
  last = { id, version, file, query };
}

export function dropZone(prompt, hint, chosen, file) {
  const title = h("strong", {}, file?.name ?? prompt);
  const input = h("input", { type: "file", "aria-label": prompt, title: "", onchange: () => take(input.files) });
  const zone = h("div.drop", {}, input, title, h("span.muted", {}, hint));

  function take([file]) {
    if (!file) return;
    title.textContent = file.name;
    // Otherwise choosing the same file again, once it is mended, would go unnoticed.
    input.value = "";
    chosen(file);
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files);
    });
  }
  return zone;
}

export function readingFields(values = {}) {
  const text = (name, placeholder) => h("input", { name, placeholder, value: values[name], autocomplete: "off" });
  const choice = (name, options) => select({ name }, [["", "Automatic"], ...options], values[name]);
  const symmetric = h(
    "textarea",
    { name: "symmetric", rows: 1, placeholder: "One a line" },
    values.symmetric?.join("\n"),
  );
  return [
    field("Head column", text("head", "Name, or position from 1")),
    field("Relation column", text("relation", "Name, or position from 1")),
    field("Tail column", text("tail", "Name, or position from 1")),
    field(
      "First row",
      choice("header", [
        ["true", "Names the columns"],
        ["false", "Is data"],
      ]),
    ),
    field(
      "Separator",
      choice(
        "separator",
        SEPARATORS.map((name) => [name, name]),
      ),
    ),
    field("Encoding", text("encoding", "UTF-8")),
    field("Worksheet", text("sheet", "Automatic")),
    field("Relations that hold both ways", symmetric),
  ];
}

/** The query for the values of `readingFields`. */
export function readingQuery(data) {
  const { id, symmetric, ...options } = Object.fromEntries(data);
  return { ...options, symmetric: symmetric.split(/\r?\n/).filter((name) => name.trim()) };
}
