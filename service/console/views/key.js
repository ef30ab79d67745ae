// Asking for a key, in place of any page that the server refuses.

import { go } from "../core/address.js";
import { forgetKey, hasKey, keepKey } from "../core/api.js";
import { h } from "../core/dom.js";
import { card, heading, problem } from "../parts/blocks.js";
import { field, form } from "../parts/controls.js";

export function keyView() {
  const outlet = h("div.outlet", {}, hasKey() && problem({ message: "The server does not accept this key." }));
  const input = h("input", { id: "key", name: "key", type: "password", required: true, autofocus: true });
  forgetKey();

  function enter(data) {
    keepKey(data.get("key").trim());
    go();
  }

  const title = heading("Enter your key", "This server needs one. It is kept until you close this tab.");
  const fields = form(outlet, enter, field("API key", input), outlet, h("button.primary", {}, "Continue"));
  return h("div.gate", {}, card(null, title, fields));
}
