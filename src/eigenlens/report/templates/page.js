"use strict";
const tip = document.getElementById("tip");
const ring = document.getElementById("ring");
const REACH = 24; // pixels: about a fingertip

function hide() {
  tip.hidden = ring.hidden = true;
}

function nameNearest(event, svg, points) {
  const box = svg.getBoundingClientRect();
  let nearest = null;
  let least = REACH;
  for (const [across, down, name] of points) {
    const x = box.left + (across / 1000) * box.width;
    const y = box.top + (down / 1000) * box.height;
    const distance = Math.hypot(x - event.clientX, y - event.clientY);
    if (distance <= least) [nearest, least] = [{ x, y, name }, distance];
  }
  if (!nearest) return hide();
  tip.textContent = nearest.name;
  tip.hidden = ring.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = nearest.y - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(4, Math.min(nearest.x - tip.offsetWidth / 2, room))}px`;
  tip.style.top = `${above < 4 ? nearest.y + 12 : above}px`;
  ring.style.left = `${nearest.x}px`;
  ring.style.top = `${nearest.y}px`;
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
