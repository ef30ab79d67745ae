// The first rows of a file, with the fields that say how it is to be read.

import { call } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { problem, table } from "./blocks.js";
import { field, select } from "./controls.js";

const SEPARATORS = ["tab", "comma", "semicolon", "pipe", "space"];
const ENCODINGS = {
  cp1252: "Western European (Windows)",
  cp1250: "Central European (Windows)",
  cp1251: "Cyrillic (Windows)",
  cp1253: "Greek (Windows)",
  cp1254: "Turkish (Windows)",
  cp1255: "Hebrew (Windows)",
  cp1256: "Arabic (Windows)",
  mac_roman: "Western European (Mac)",
  cp932: "Japanese (Shift JIS)",
  gb18030: "Chinese, simplified (GB 18030)",
  big5: "Chinese, traditional (Big5)",
  cp949: "Korean",
  "utf-16-le": "UTF-16",
};
// Another value for one of these gives other columns.
const SHAPING = ["separator", "encoding", "sheet"];

const plain = (names) => Object.fromEntries(names.map((name) => [name, name]));

/**
 * `kind` is `{roles, choices}`: the label of each option that takes a column, and `[label, texts]` of any others.
 * Returns the element, `open(file, values)`, `close()`, and `values()`, which is the query for the upload.
 */
export function preview(kind) {
  const element = h("div.stack.outlet.preview");
  const values = () =>
    Object.fromEntries([...element.querySelectorAll("select")].map(({ name, value }) => [name, value]));
  let latest = new AbortController();

  function close() {
    latest.abort();
    show(element);
  }

  async function open(file, chosen = values()) {
    latest.abort();
    const { signal } = (latest = new AbortController());
    const shape = Object.fromEntries(SHAPING.map((name) => [name, chosen[name]]));
    const request = { method: "POST", path: "preview", query: { ...shape, filename: file.name }, file };
    const seen = await call(request, signal).catch((error) => ({ error, rows: [], sheets: [] }));
    if (signal.aborted) return;
    const focused = element.contains(document.activeElement) && document.activeElement.name;
    show(element, content(kind, seen, chosen));
    element.querySelector(`[name="${focused}"]`)?.focus();
    element.onchange = ({ target }) => {
      // What was said of the columns does not hold for other ones.
      const cleared = Object.fromEntries(Object.keys(kind.roles).map((role) => [role, ""]));
      if (SHAPING.includes(target.name)) open(file, { ...values(), ...cleared });
    };
  }

  return { element, open, close, values };
}

function content({ roles, choices = {} }, { error, names, rows, sheets, sheet }, chosen) {
  const width = Math.max(names?.length ?? 0, ...rows.map((row) => row.length));
  const positions = Array.from({ length: width }, (_, i) => i);
  const first = names ?? rows.find((row) => row.length === width);
  const columns = Object.fromEntries(positions.map((i) => [i + 1, `${i + 1}: ${(first[i] ?? "").slice(0, 40)}`]));
  const fields = {
    ...(width && Object.fromEntries(Object.entries(roles).map(([role, label]) => [role, [label, columns]]))),
    ...(!names && { header: ["First row", { true: "Names the columns", false: "Is data" }] }),
    ...choices,
    separator: ["Separator", plain(SEPARATORS)],
    encoding: ["Encoding", ENCODINGS, "UTF-8"],
    ...(sheets.length && { sheet: ["Sheet", plain(sheets), null] }),
    skip_incomplete: ["Broken rows", { true: "Set them aside" }, "Refuse the file"],
  };
  const picker = ([name, [label, texts, unset = "Automatic"]]) => {
    const options = [...(unset ? [["", unset]] : []), ...Object.entries(texts)];
    return field(label, select({ name }, options, name === "sheet" ? sheet : chosen[name]));
  };
  const cells = rows.map((row) => positions.map((i) => h("bdi", {}, row[i] ?? "")));
  return [
    // A file that has just been refused for its encoding has that message above already.
    error && SHAPING.some((name) => chosen[name]) && problem(error),
    width > 0 &&
      table(
        positions.map((i) => (names ? columns[i + 1] : `Column ${i + 1}`)),
        cells,
      ),
    h("div.fields", {}, Object.entries(fields).map(picker)),
  ];
}
