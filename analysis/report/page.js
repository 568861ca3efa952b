// Hover and hiding. The page is drawn already, and complete without this. Names only ever move as text nodes.
"use strict";

const REACH = 40;  // How far to either side of the pointer a value may lie, in the plot's units.
const MOST_TIP_ROWS = 8;
const FEW_CURVES = 8;  // When no more than this are shown, the grey ones need not stand back.

const tip = document.getElementById("tip");
const buttons = [...document.querySelectorAll("#legend button")];
const parts = buttons.map(() => []);
document.querySelectorAll("[data-curve]").forEach(part => parts[part.dataset.curve].push(part));
const hidden = new Set();
let lit = null;

function setHidden(isHidden) {
  buttons.map((_, curve) => isHidden(curve)).forEach((off, curve) => {
    hidden[off ? "add" : "delete"](curve);
    buttons[curve].setAttribute("aria-pressed", !off);
    parts[curve].forEach(part => part.classList.toggle("off", off));
  });
  document.body.classList.toggle("few", buttons.length - hidden.size <= FEW_CURVES);
  light(null);
}

function light(curve, dimOthers = false) {
  parts[lit]?.forEach(part => part.classList.remove("lit"));
  lit = hidden.has(curve) ? null : curve;
  parts[lit]?.forEach(part => part.classList.add("lit"));
  document.body.classList.toggle("spotlight", dimOthers && lit !== null);
}

// The values of the shown curves at the nearest place that has any, the one nearest to the pointer first.
function valuesNear(curves, point) {
  const found = [];
  curves.forEach((spots, curve) => {
    let best = null;
    for (const [left, right, y, where, value] of hidden.has(curve) ? [] : spots) {
      const gap = Math.max(left - point.x, point.x - right, 0);
      if (gap <= REACH && (best === null || gap < best.gap)) {
        best = {curve, gap, x: Math.min(Math.max(point.x, left), right), y, where, value};
      }
    }
    if (best !== null) {
      found.push(best);
    }
  });
  const least = Math.min(...found.map(one => one.gap));
  const distance = one => Math.abs(one.y - point.y);
  return found.filter(one => one.gap <= least + 0.5).sort((a, b) => distance(a) - distance(b));
}

function drawCursor(cursor, values) {
  cursor.replaceChildren(...values.map(({curve, x, y}) => {
    const dot = document.createElementNS(cursor.namespaceURI, "circle");
    const fill = buttons[curve].firstChild.style.backgroundColor;
    Object.entries({cx: x, cy: y, r: 4, fill}).forEach(([name, value]) => dot.setAttribute(name, value));
    return dot;
  }));
}

function showTip(values, leftOut, event) {
  const table = document.createElement("table");
  for (const {curve, where, value} of values) {
    const row = table.insertRow();
    row.insertCell().append(buttons[curve].firstChild.cloneNode(), buttons[curve].textContent);
    row.insertCell().append(where);
    row.insertCell().append(value);
  }
  tip.replaceChildren(table, leftOut > 0 ? `and ${leftOut} more` : "");
  tip.hidden = values.length === 0;
  const place = (pointer, size, room) => Math.max(pointer + 16 + size <= room ? pointer + 16 : pointer - 16 - size, 0);
  tip.style.left = `${place(event.clientX, tip.offsetWidth, document.documentElement.clientWidth)}px`;
  tip.style.top = `${place(event.clientY, tip.offsetHeight, window.innerHeight)}px`;
}

for (const plot of document.querySelectorAll("section > svg")) {
  const curves = JSON.parse(plot.nextElementSibling.textContent);
  const cursor = plot.querySelector(".cursor");
  const show = (values, event) => {
    const listed = values.slice(0, MOST_TIP_ROWS);
    drawCursor(cursor, listed);
    showTip(listed, values.length - listed.length, event);
    light(listed[0]?.curve ?? null);
  };
  plot.addEventListener("pointermove", event => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    show(valuesNear(curves, point), event);
  });
  plot.addEventListener("pointerleave", event => show([], event));
}

buttons.forEach((button, curve) => {
  button.addEventListener("click", event =>
    setHidden(other => event.shiftKey ? other !== curve : hidden.has(other) !== (other === curve)));
  button.addEventListener("pointerenter", () => light(curve, true));
  button.addEventListener("pointerleave", () => light(null));
});
document.getElementById("show-all").addEventListener("click", () => setHidden(() => false));
