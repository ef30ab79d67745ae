// The server words its errors for programs. Here the headers and options that they name become what is on the screen.

const BY_STATUS = {
  401: [/.*/s, "This server needs a key. Enter it under Graphs, and come back."],
  403: [/^This key is read-only.*/s, "This key may only read."],
  412: [/.*/s, "The graph was changed or replaced elsewhere in the meantime, so nothing was done. Reload to see it."],
};

const REWORDINGS = [
  // The screen shows the rows as a table.
  [/ (The columns are .*|There are \d+ columns)\. The first rows are .*\]\./s, ""],
  [/Choose the columns with the options .*/s, "Choose the columns below."],
  [/Pass header=true, .*? triple\./, "Say under “First row” which it is."],
  [/Say which, such as separator=\w+\./, "Say which under “Separator”."],
  [/name its encoding, such as encoding=.*/s, "choose its “Encoding” below."],
  [/needs encoding=[\w-]+/, "needs that “Encoding”"],
  [/Choose one of .* with the option sheet\./s, "Choose one under “Sheet”."],
  [/pass skip_incomplete=true/, "choose “Set them aside” under “Broken rows”"],
  [/The option symmetric/, "“Relations that hold both ways”"],
  [/Give the table a header with those words.*/s, "Choose the columns below."],
  [/Pass of=entities or of=relations/, "Say which under “Labels of”"],
  [/: head_in and tail_in\./, ", under “Its heads are in” and “Its tails are in”."],
  [/or name the topic with entities\./, "or choose the topic yourself."],
  [/choose another output\./, "choose another “Name of the result”."],
  [/^maturity: /, "Maturity: "],
  [/ \(max_\w+\)/g, ""],
  [/ (\w+ it with |See )?(GET|POST|PUT) \/\S+\.$/, ""],
];

export function reworded({ status, message }) {
  const rules = status in BY_STATUS ? [BY_STATUS[status]] : REWORDINGS;
  return rules.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
}
