// A made-up world of bicycles, their parts and makers, for trying things out.

import { call, findGraph } from "./api.js";

const TOWNS = {
  Italy: ["Turin", "Padua"],
  France: ["Lyon", "Nantes"],
  Portugal: ["Porto", "Braga"],
  Belgium: ["Ghent", "Liège"],
  Poland: ["Poznań", "Gdańsk"],
};
const CATEGORIES = {
  seating: { kinds: ["saddle", "seat post", "seat clamp"], makers: ["Saddle Shop", "Perch Works"] },
  drivetrain: { kinds: ["chain", "cassette", "crank", "derailleur"], makers: ["Gear Foundry", "Chain Works"] },
  wheels: { kinds: ["rim", "hub", "tyre", "spoke set"], makers: ["Rim Mill", "Tyre Plant", "Hub House"] },
  brakes: { kinds: ["brake disc", "brake pad", "brake lever"], makers: ["Brake Plant", "Calliper Craft"] },
  chassis: { kinds: ["frame", "fork", "handlebar", "stem"], makers: ["Frame Forge", "Tube Mill", "Lug Shop"] },
  lighting: { kinds: ["front lamp", "rear lamp", "dynamo"], makers: ["Lamp Factory", "Beam Works"] },
};
const STYLES = ["touring", "road", "gravel", "cargo", "city"];
const BRANDS = ["Heron", "Kestrel", "Lapwing", "Osprey", "Plover", "Swift"];
const TYPES = {
  made_by: ["part", "maker"],
  town_in: ["town", "country"],
  category: ["part", "category"],
  built_for: ["bicycle", "riding style"],
  sold_by: ["bicycle", "brand"],
};

/** The same numbers from 0 to 1 every time. */
const seeded = (state) => () => (state = (state * 48271) % 2147483647) / 2147483647;

function world() {
  const random = seeded(2024);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const towns = Object.entries(TOWNS).flatMap(([country, names]) => names.map((town) => [town, country]));
  const facts = towns.map(([town, country]) => [town, "town_in", country]);
  let site = 0;
  for (const [category, { kinds, makers }] of Object.entries(CATEGORIES)) {
    const plants = makers.map((maker) => [maker, ...towns[(3 * site++) % towns.length]]);
    for (const [maker, town] of plants) facts.push([maker, "located_in", town]);
    for (const style of STYLES) {
      for (const part of kinds.map((kind) => `${style} ${kind}`)) {
        const [maker, , country] = pick(plants);
        facts.push([part, "made_by", maker], [part, "origin", country]);
        facts.push([part, "category", category], [part, "suits", `${style} riding`]);
      }
    }
  }
  for (const brand of BRANDS) {
    for (const style of STYLES) {
      const bicycle = `${brand} ${style} bike`;
      facts.push([bicycle, "sold_by", brand], [bicycle, "built_for", `${style} riding`]);
      for (const { kinds } of Object.values(CATEGORIES)) {
        facts.push([bicycle, "has_part", `${style} ${pick(kinds)}`]);
      }
    }
  }
  return facts;
}

function share(facts, kept, seed) {
  const random = seeded(seed);
  return facts.filter(() => random() < kept);
}

const asFile = (rows) => new Blob(rows.map((row) => `${row.join("\t")}\n`));

/** A graph that already has the id is left as it is. */
async function provide(id, facts) {
  const existing = await findGraph(id);
  if (existing) return existing;
  const file = asFile([["head", "relation", "tail"], ...facts]);
  const graph = await call({ method: "PUT", path: `kg/${id}`, headers: { "If-None-Match": "*" }, file });
  const types = world().flatMap(([head, relation, tail]) =>
    (TYPES[relation] ?? []).map((type, end) => [end ? tail : head, "", type]),
  );
  await call({ method: "PUT", path: `kg/${id}/labels`, file: asFile([["name", "label", "type"], ...types]) });
  return graph;
}

/** The sample, which lacks a few facts, and a question that one of them answers. */
export async function sampleGraph() {
  const question = { entity: "touring saddle", relation: "origin" };
  const others = world().filter(([head, relation]) => head !== question.entity || relation !== question.relation);
  return { graph: await provide("sample-bikes", share(others, 0.97, 7)), question };
}

/** The request for a transfer into half of the world, from two sources with words of their own. */
export async function sampleTransfer() {
  const retold = (words, seed) =>
    share(world(), 0.9, seed).flatMap(([head, name, tail]) => (words[name] ? [[head, words[name], tail]] : []));
  const graphs = {
    "sample-young": share(world(), 0.5, 12345),
    "sample-catalogue": retold({ made_by: "supplier", category: "section", located_in: "address" }, 777),
    "sample-workshop": retold({ has_part: "fitted_with", suits: "used_for", category: "shelf" }, 4242),
  };
  await Promise.all(Object.entries(graphs).map(([id, facts]) => provide(id, facts)));
  const [target, ...sources] = Object.keys(graphs);
  return { target, sources, maturity: 0.5 };
}

/** A copy of the world, to be changed or deleted. */
export const sampleScratch = (id) => provide(id, world());
