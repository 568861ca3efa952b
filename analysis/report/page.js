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

// Each row is a list of cells, and each cell is text or a list of nodes.
function showTip(rows, event, footer = "") {
  const table = document.createElement("table");
  for (const cells of rows) {
    const row = table.insertRow();
    cells.forEach(cell => row.insertCell().append(...[cell].flat()));
  }
  tip.replaceChildren(table, footer);
  tip.hidden = rows.length === 0;
  const place = (pointer, size, room) => Math.max(pointer + 16 + size <= room ? pointer + 16 : pointer - 16 - size, 0);
  tip.style.left = `${place(event.clientX, tip.offsetWidth, document.documentElement.clientWidth)}px`;
  tip.style.top = `${place(event.clientY, tip.offsetHeight, window.innerHeight)}px`;
}

function showCurves({curves}, cursor, point, event) {
  const values = valuesNear(curves, point);
  const listed = values.slice(0, MOST_TIP_ROWS);
  const nameOf = curve => [buttons[curve].firstChild.cloneNode(), buttons[curve].textContent];
  drawCursor(cursor, listed);
  showTip(listed.map(({curve, where, value}) => [nameOf(curve), where, value]), event,
    values.length > listed.length ? `and ${values.length - listed.length} more` : "");
  light(listed[0]?.curve ?? null);
}

function showCells({bands, stripes}, cursor, point, event) {
  const stripe = stripes.find(([left, right]) => left <= point.x && point.x < right);
  cursor.replaceChildren();
  if (stripe === undefined) {
    showTip([], event);
    return;
  }
  const [left, right, when, cells, notes] = stripe;
  const pointed = cells.filter(([band]) => bands[band][0] <= point.y && point.y < bands[band][1]);
  const frame = cursor.parentNode.querySelector(".frame").getBBox();
  const outline = document.createElementNS(cursor.namespaceURI, "path");
  outline.setAttribute("d", [[frame.y, frame.y + frame.height], ...pointed.map(([band]) => bands[band])]
    .map(([top, bottom]) => `M${left} ${top}H${right}V${bottom}H${left}z`).join(""));
  cursor.append(outline);
  showTip([when, ...pointed.map(([band, value]) => [bands[band][2], value]), ...notes], event);
}

for (const plot of document.querySelectorAll("section > svg")) {
  const data = JSON.parse(plot.nextElementSibling.textContent);
  const cursor = plot.querySelector(".cursor");
  const show = data.curves ? showCurves : showCells;
  plot.addEventListener("pointermove", event => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    show(data, cursor, point, event);
  });
  plot.addEventListener("pointerleave", event => show(data, cursor, {x: -Infinity}, event));
}

buttons.forEach((button, curve) => {
  button.addEventListener("click", event =>
    setHidden(other => event.shiftKey ? other !== curve : hidden.has(other) !== (other === curve)));
  button.addEventListener("pointerenter", () => light(curve, true));
  button.addEventListener("pointerleave", () => light(null));
});
document.getElementById("show-all").addEventListener("click", () => setHidden(() => false));
