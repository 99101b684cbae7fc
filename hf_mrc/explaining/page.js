"use strict";
// Users' text reaches the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const characters = Array.from(data.context); // offsets count code points, as Python does
const slice = (start, end) => characters.slice(start, end).join("");
const byId = (id) => document.getElementById(id);
const percent = (value) => `${(100 * value).toFixed(1)}%`;
let shown, passageWords, questionRows;

function element(tag, text, className) {
  return Object.assign(document.createElement(tag), { textContent: text, className: className || "" });
}

function word(text, onPoint) {
  const span = element("span", text, "word");
  span.tabIndex = 0;
  span.onmouseenter = span.onfocus = () => {
    clear();
    span.classList.add("source");
    byId("passage").classList.add("pointed");
    onPoint();
  };
  span.onmouseleave = span.onblur = clear;
  return span;
}

function light(spans, weights, full) {
  weights.forEach((weight, place) => spans[place].style.setProperty("--lit", (0.9 * weight) / (full || 1)));
}

function clear() {
  for (const span of document.querySelectorAll(".word")) {
    span.style.removeProperty("--lit");
    span.classList.remove("source");
  }
  byId("passage").classList.remove("pointed");
  byId("status").textContent = "Point at a word of the passage or the question to see what it attends to.";
}

function pointAtPassage(place) {
  shown.crossing.forEach((map, row) => light(questionRows[row], map.weights[place]));
  const self = shown.self[byId("self").selectedIndex];
  if (self) light(self.places[place].map((other) => passageWords[other]), self.weights[place], self.weights[place][0]);
  const facts = [`start ${percent(shown.start[place])}`, `end ${percent(shown.end[place])}`];
  for (const gate of shown.gates) facts.push(`${gate.name} gate ${gate.values[place].toFixed(2)}`);
  byId("status").textContent = `“${passageWords[place].textContent}”: ${facts.join(", ")}`;
}

function pointAtQuestion(map, place) {
  const weights = map.weights.map((row) => row[place]);
  const strongest = Math.max(...weights);
  light(passageWords, weights, strongest);
  const verb = map.fromQuestion ? "attends most to" : "is attended to most by";
  const other = passageWords[weights.indexOf(strongest)].textContent;
  byId("status").textContent = `${map.name}: “${data.question[place]}” ${verb} “${other}” (${percent(strongest)})`;
}

function shades() {
  return [{ name: "answer probability", values: null }].concat(
    shown.gates.map((gate) => ({ name: `${gate.name} gate`, values: gate.values })),
  );
}

function shade() {
  const values = shades()[byId("shade").selectedIndex].values;
  const low = values && Math.min(...values);
  const range = values && (Math.max(...values) - low || 1);
  let started = 0;
  let ended = 0;
  passageWords.forEach((span, place) => {
    started += shown.start[place];
    const strength = values ? (values[place] - low) / range : Math.max(0, started - ended);
    ended += shown.end[place];
    span.style.setProperty("--shaded", 0.45 * strength);
  });
}

function fillMenu(id, items) {
  const menu = byId(id);
  if (!menu.length) menu.append(...items.map((item) => element("option", item.name)));
  menu.parentElement.hidden = items.length < (id === "shade" ? 2 : 1);
}

function fillAside(id, start, end) {
  const aside = byId(id);
  const text = slice(start, end);
  aside.hidden = !text.trim();
  aside.open = false;
  aside.firstElementChild.textContent = `${(end - start).toLocaleString("en")} characters ${id} this window`;
  aside.lastElementChild.textContent = text;
}

function show(answer) {
  shown = data.windows[answer.window];
  questionRows = shown.crossing.map((map) =>
    data.question.map((text, place) => word(text, () => pointAtQuestion(map, place))),
  );
  byId("question").replaceChildren(
    ...shown.crossing.map((map, row) => {
      const [line, cell] = [element("tr", ""), element("td", "")];
      cell.dir = "auto";
      cell.append(...questionRows[row].flatMap((span) => [span, " "]));
      line.append(element("th", map.name), cell);
      return line;
    }),
  );

  passageWords = shown.spans.map(([start, end], place) => {
    const span = word(slice(start, end), () => pointAtPassage(place));
    span.style.setProperty("--starts", Math.sqrt(shown.start[place]));
    span.style.setProperty("--ends", Math.sqrt(shown.end[place]));
    span.classList.toggle("chosen", start >= answer.start && end <= answer.end);
    return span;
  });
  const gap = (place) => (place ? slice(shown.spans[place - 1][1], shown.spans[place][0]) : "");
  byId("passage").replaceChildren(...passageWords.flatMap((span, place) => [gap(place), span]));
  fillAside("before", 0, shown.spans[0][0]);
  fillAside("after", shown.spans.at(-1)[1], characters.length);
  fillMenu("self", shown.self);
  fillMenu("shade", shades());
  buttons.forEach((button, place) => button.setAttribute("aria-pressed", data.answers[place] === answer));
  shade();
  clear();
}

const buttons = data.answers.map((answer) => {
  const button = element("button", `${answer.answer} · ${percent(answer.score)}`);
  button.onclick = () => {
    show(answer);
    document.querySelector(".chosen").scrollIntoView({ block: "center" });
  };
  byId("answers").appendChild(element("li", "")).append(button);
  return button;
});
byId("shade").onchange = shade;
show(data.answers[0]);
