"use strict";
const tip = document.getElementById("tip");
const ring = document.getElementById("ring");
const REACH = 24; // pixels: about a fingertip

function hide() {
  tip.hidden = ring.hidden = true;
}

function nearest(spots, x, y) {
  let [found, least] = [null, REACH];
  for (const spot of spots) {
    const distance = Math.hypot(spot.x - x, spot.y - y);
    if (distance <= least) [found, least] = [spot, distance];
  }
  return found;
}

function show(x, y, text) {
  tip.textContent = text;
  tip.hidden = ring.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = y - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(4, Math.min(x - tip.offsetWidth / 2, room))}px`;
  tip.style.top = `${above < 4 ? y + 12 : above}px`;
  ring.style.left = `${x}px`;
  ring.style.top = `${y}px`;
}

function nameNearest(event, svg, points) {
  const box = svg.getBoundingClientRect();
  const spots = points.map(([across, down, name]) => ({
    x: box.left + (across / 1000) * box.width,
    y: box.top + (down / 1000) * box.height,
    name,
  }));
  const spot = nearest(spots, event.clientX, event.clientY);
  if (spot) show(spot.x, spot.y, spot.name);
  else hide();
}

for (const data of document.querySelectorAll("figure > script")) {
  const svg = data.parentElement.querySelector("svg");
  const points = JSON.parse(data.textContent);
  for (const type of ["pointermove", "pointerdown"]) {
    svg.addEventListener(type, (event) => nameNearest(event, svg, points));
  }
  svg.addEventListener("mouseleave", hide);
}
addEventListener("scroll", hide, true);

const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const fits = target.scrollWidth <= target.clientWidth + 1;
    requestAnimationFrame(() => (target.previousElementSibling.hidden = fits));
  }
});
for (const box of document.querySelectorAll(".cue + .scroll")) widths.observe(box);

// In a notebook's frame a link to "#..." would resolve against the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    if (window.parent === window) return;
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
});
