// Review: keep, fix or drop facts, one or many at once.

import { get, post } from "./api.js";
import { decide, describe, editInPlace, factMenu } from "./fact.js";
import { forget } from "./forget.js";
import { about, actionsOf, badge, button, card, el, guarded, hint, intro, redraw, row, rows, sourceLink, toast } from "./parts.js";
import { count, day } from "./words.js";

const KEEP = { key: "k", label: "Keep", action: "keep", done: "Kept" };
const DROP = { key: "d", label: "Drop", action: "drop", done: "Dropped" };
const GROUPS = {
  private: ["Private matters", "These are sent only when your message is about them, or you mention them.", [KEEP, DROP]],
  new: ["New", "A dropped fact is not sent again. Nothing is erased.", [KEEP, DROP]],
  offered: ["From the sites", "Your custom instructions, and what the sites saved about you. None is a fact until you keep it.", [KEEP, DROP]],
  expired: [
    "Probably over",
    "Their time has passed, or you marked them in a chat. They are no longer sent as true.",
    [{ key: "k", label: "Still true", action: "renew", done: "Brought back" }, { key: "d", label: "Over", action: "keep", done: "Left as history:" }],
  ],
};

export async function waitingForReview(space) {
  const [{ totals }, requests] = await Promise.all([get("/review", { space, limit: 1 }), get("/forget/requests")]);
  return Object.values(totals).reduce((sum, number) => sum + number, requests.length);
}

function drawRequest(request) {
  const restore = () => post("/forget/requests/restore", { request_id: request.id }).then(() => [toast("It can be sent again."), redraw()]);
  const erase = () => forget({ request_id: request.id }, { route: "/forget/requests/erase", evenIfEmpty: true });
  return row(
    [
      el("div", {}, request.text ? `“${request.text}”` : "Marked in a chat"),
      about(sourceLink(request), day(request.asked_at), `withholds ${count(request.facts, "fact")} and ${count(request.messages, "message")}`),
      request.samples.slice(0, 3).map((sample) => el("blockquote", {}, sample)),
    ],
    button("Restore", restore),
    button("Erase…", erase, "danger"),
  );
}

function drawConflict({ older, newer }) {
  const settle = (action, fact, done) => () => decide(action, [fact], done).then(redraw);
  return row(
    [el("div", { className: "pair" }, el("div", {}, describe(older)), el("div", {}, describe(newer)))],
    button("Only the newer", settle("outdate", older, "The older one is history now.")),
    button("Both", settle("keep", older, "Both stay.")),
    button("Only the older", settle("drop", newer, "Dropped the newer one.")),
  );
}

function drawGroup(name, facts, total) {
  const [title, explanation, choices] = GROUPS[name];
  const [list, left, factOf] = [el("ul", { className: "rows" }), badge(total), new WeakMap()];
  const box = (line) => line?.querySelector("[type=checkbox]");
  const ticked = () => [...list.children].filter((line) => box(line)?.checked);
  const all = el("input", { type: "checkbox", onchange: () => [[...list.children].forEach((line) => box(line) && (box(line).checked = all.checked)), drawBar()] });

  /** The rows leave at once, so that the next key acts on the next fact. */
  async function settle(lines, request) {
    const isLeaving = (line) => lines.includes(line);
    const after = [...list.children].slice([...list.children].indexOf(lines[0])).find((line) => !isLeaving(line));
    box(after ?? [...list.children].findLast((line) => !isLeaving(line)))?.focus();
    lines.forEach((line) => line.remove());
    left.textContent = total -= lines.length;
    drawBar();
    await request().catch((error) => {
      list.prepend(...lines);
      left.textContent = total += lines.length;
      throw error;
    });
    list.children.length ? dispatchEvent(new Event("changed")) : redraw();
  }
  const choose = ({ action, done }, lines) => lines.length && settle(lines, () => decide(action, lines.map((line) => factOf.get(line)), `${done} ${count(lines.length, "fact")}.`));
  const fix = (line) => editInPlace(line, factOf.get(line), (fact) => settle([line], () => decide("keep", [fact], "Fixed.")));

  function drawLine(fact) {
    const line = row(describe(name === "offered" ? { ...fact, current: true } : fact), choices.map((choice) => button(choice.label, () => choose(choice, [line]), "quiet")), button("Fix", () => fix(line), "quiet"), factMenu(fact, redraw));
    line.prepend(el("input", { type: "checkbox", "aria-label": fact.text, onchange: drawBar }));
    factOf.set(line, fact);
    return line;
  }

  const bar = choices.map((choice, place) => button("", () => choose(choice, ticked()), place ? "" : "primary"));
  function drawBar() {
    const number = ticked().length;
    all.checked = number > 0 && number === list.children.length;
    bar.forEach((each, place) => Object.assign(each, { hidden: !number, textContent: `${choices[place].label}: ${number}` }));
  }

  list.onkeydown = (event) => {
    const line = event.target.closest("li");
    if (event.target.closest("form, .menu[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
    const choice = choices.find(({ key }) => key === event.key);
    const act = {
      ArrowDown: () => box(line.nextElementSibling)?.focus(),
      ArrowUp: () => box(line.previousElementSibling)?.focus(),
      f: () => fix(line),
      [choice?.key]: () => choose(choice, ticked().length ? ticked() : [line]),
    }[event.key];
    if (act) guarded(act)(event);
  };
  list.append(...facts.map(drawLine));
  drawBar();
  const keys = choices.map(({ key, label }) => [el("kbd", {}, key.toUpperCase()), ` ${label.toLowerCase()} `]);
  const section = card(
    [title, left],
    hint(explanation),
    el(
      "div",
      { className: "bar" },
      el("label", { className: "check" }, all, total > facts.length ? `Select these ${facts.length}` : "Select all"),
      actionsOf(bar),
      el("span", { className: "keys" }, el("kbd", {}, "↑"), el("kbd", {}, "↓"), " move ", el("kbd", {}, "Space"), " select ", keys, el("kbd", {}, "F"), " fix"),
    ),
    list,
  );
  section.dataset.key = name;
  return section;
}

export async function review(space) {
  const [waiting, requests] = await Promise.all([get("/review", { space }), get("/forget/requests")]);
  const cards = [
    requests.length > 0 && card(["Asked to forget", badge(requests.length)], hint("These are withheld already. A site's script could ask too, so only you can erase them."), rows(requests, drawRequest)),
    waiting.conflicts.length > 0 &&
      card(["Which is true?", badge(waiting.totals.conflicts)], hint("Until you choose, a message that both bear on is sent the newer."), rows(waiting.conflicts, drawConflict)),
    ...Object.keys(GROUPS).map((name) => waiting[name].length > 0 && drawGroup(name, waiting[name], waiting.totals[name])),
  ].filter(Boolean);
  return [intro("Review", "Memory works without this. Look in when you like."), ...(cards.length ? cards : [card("", hint("Nothing is waiting. New facts show here as you chat, and after an import."))])];
}
