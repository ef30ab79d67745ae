// A request as the curl call that makes it.

import { hasKey, urlOf } from "../core/api.js";
import { h, show } from "../core/dom.js";

const quoted = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function command(request) {
  const { method = "GET", headers = {}, json, file, output } = request;
  const words = ["curl"];
  if (hasKey()) words.push('-H "Authorization: Bearer $KGSERVE_KEY"');
  const implied = file ? "PUT" : json ? "POST" : "GET";
  if (method !== implied) words.push("-X", method);
  for (const [name, value] of Object.entries(headers)) words.push("-H", quoted(`${name}: ${value}`));
  // To curl, brackets and braces in a file's name are a pattern, and "-" is the standard input.
  if (file) words.push(/[[\]{}\\]/.test(file.name) ? "-g -T" : "-T", quoted(file.name.replace(/^-/, "./-")));
  words.push(quoted(urlOf(request)));
  if (json) words.push("-d", quoted(JSON.stringify(json)));
  if (output) words.push("-o", quoted(output));
  return words.join(" ");
}

/** Several requests are made one after another. */
export function curl(...requests) {
  const code = h("code", {}, requests.map(command).join(" &&\n"));
  const button = h("button.quiet", { type: "button", "aria-label": "Copy the curl call", onclick: copy }, "Copy");

  async function copy() {
    getSelection().selectAllChildren(code);
    // Browsers offer the clipboard only over HTTPS and on localhost; elsewhere the selection has to do.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.textContent);
    show(button, "Copied");
    setTimeout(() => show(button, "Copy"), 1500);
  }

  return h("div.curl", {}, code, button);
}
