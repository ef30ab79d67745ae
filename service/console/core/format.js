// Numbers, times and names as people read them.

// A transfer puts `source:` before the name of a source's relation.
const WEB_PREFIX = /^([\w.-]+:)?https?:\/\/[^/\s]+\/(\S*[/#])?(?=[^/#\s]+$)/;

export const count = (number) => number.toLocaleString("en");

export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const time = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Rounding never turns a near miss into none or all. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(share === 0 || share === 1 ? 0 : 1)}%`;
}

/** The label, or else the name, of which a web address keeps only its last part. */
export const shown = (name, label) => label || name.replace(WEB_PREFIX, "$1");
