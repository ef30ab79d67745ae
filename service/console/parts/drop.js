// A place to drop files, or to choose them.

import { h } from "../core/dom.js";

/** `chosen` gets a list of files. Returns the element, and `name(file)` to show which file is in hand. */
export function dropZone(prompt, hint, chosen, multiple) {
  const title = h("strong", {}, prompt);
  const onchange = () => take(input.files);
  const input = h("input", { type: "file", multiple, "aria-label": prompt, title: "", onchange });
  const element = h("div.drop", {}, input, title, h("span.muted", {}, hint));

  function take([...files]) {
    // Otherwise choosing the same file again, once it is mended, would go unnoticed.
    input.value = "";
    if (files.length) chosen(files);
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    element.addEventListener(name, (event) => {
      event.preventDefault();
      element.classList.toggle("over", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files);
    });
  }
  return { element, name: (file) => (title.textContent = file?.name ?? prompt) };
}
