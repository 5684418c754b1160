// Zooms and pans each ribbon, and says what is under the pointer. The page reads without it.
"use strict";

/** A time with enough digits to tell it from one that is `stepNs` later. */
function duration(ns, stepNs = ns / 100) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3]].find(([, each]) => ns >= each) ?? ["ns", 1];
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(stepNs / size)), 0), 6);
  return ns === 0 ? "0" : `${(ns / size).toFixed(decimals)} ${unit}`;
}

function addElement(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function makeZoomable(figure) {
  const svg = figure.querySelector("svg");
  const { width: whole, height } = svg.viewBox.baseVal;
  const nsPerUnit = figure.dataset.ns / whole;
  const names = figure.querySelector(".names").children;
  const controls = addElement(figure, "figcaption", "");
  const narrowest = 200;
  let left = 0;
  let width = whole;

  const shareAt = (event) => (event.clientX - svg.getBoundingClientRect().left) / svg.getBoundingClientRect().width;
  function show(from, span) {
    width = span;
    left = Math.min(Math.max(from, 0), whole - width);
    svg.setAttribute("viewBox", `${left} 0 ${width} ${height}`);
    figure.querySelectorAll(".ruler li").forEach((tick, quarter) => {
      tick.textContent = duration((left + (width * quarter) / 4) * nsPerUnit, (width * nsPerUnit) / 100);
    });
  }
  function zoom(factor, share = 0.5) {
    const span = Math.min(Math.max(width / factor, narrowest), whole);
    show(left + share * (width - span), span);
  }

  addElement(controls, "button", "Zoom in").onclick = () => zoom(2);
  addElement(controls, "button", "Zoom out").onclick = () => zoom(0.5);
  addElement(controls, "button", "Whole step").onclick = () => show(0, whole);
  const hint = "Ctrl+wheel or a double click zooms, and a drag pans. Point at a part to see what it is.";
  const status = addElement(controls, "output", hint);

  function describe(path, x) {
    const boxes = [...path.getAttribute("d").matchAll(/M(\d+) 0h(\d+)/g)].map(([, start, size]) => [+start, +size]);
    const distances = boxes.map(([start, size]) => Math.max(start - x, x - start - size));
    const nearest = distances.reduce((best, each, index) => (each < distances[best] ? index : best), 0);
    const name = names[path.dataset.names.split(" ")[nearest]].textContent;
    return `${path.dataset.label}, ${duration(boxes[nearest][1] * nsPerUnit)}${name ? ": " : ""}${name}`;
  }

  let grabbed = null;
  svg.onpointerdown = (event) => {
    grabbed = left + shareAt(event) * width;
    svg.setPointerCapture(event.pointerId);
  };
  svg.onlostpointercapture = () => (grabbed = null);
  svg.onpointermove = (event) => {
    if (grabbed !== null) return show(grabbed - shareAt(event) * width, width);
    status.textContent = event.target.matches("path") ? describe(event.target, left + shareAt(event) * width) : hint;
  };
  svg.onpointerleave = () => (status.textContent = hint);
  svg.ondblclick = (event) => zoom(4, shareAt(event));
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(2 ** Math.min(Math.max(-event.deltaY / 100, -1), 1), shareAt(event));
  };
  svg.addEventListener("wheel", onWheel, { passive: false });
}

document.querySelectorAll(".ribbon").forEach(makeZoomable);
