"use strict";

const search = document.querySelector("nav input");
const verdict = document.querySelector("nav select");
const shown = document.querySelector("nav output");

// A mark in the margin and a row of the ranks both link to the allocation's panel.
const marks = new Map([...document.querySelectorAll(".mark")].map((mark) => [mark.hash, mark]));
const sites = [...document.querySelectorAll("#ranks tbody tr")].map((row) => ({
  row,
  mark: marks.get(row.querySelector("a").hash),
  text: row.querySelector(".subject").textContent.toLowerCase(),
  verdict: row.querySelector(".verdict").textContent,
}));

function expand(mark, isOpen) {
  mark.setAttribute("aria-expanded", isOpen);
  document.getElementById(mark.hash.slice(1)).classList.toggle("open", isOpen);
}

function reveal(hash) {
  const mark = marks.get(hash);
  if (mark) {
    expand(mark, true);
    mark.closest(".line").scrollIntoView();
  }
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const site of sites) {
    const fits = words.every((word) => site.text.includes(word));
    site.row.hidden = !fits || ![site.verdict, ""].includes(verdict.value);
    site.mark.classList.toggle("faded", site.row.hidden);
  }
  shown.value = `${sites.filter((site) => !site.row.hidden).length} of ${sites.length}`;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.classList.contains("mark")) {
    event.preventDefault();
    expand(link, link.getAttribute("aria-expanded") !== "true");
  } else if (link?.hash === location.hash && marks.has(link.hash)) {
    // The address does not change, so there is no event for it.
    event.preventDefault();
    reveal(link.hash);
  }
});
window.addEventListener("hashchange", () => reveal(location.hash));
search.addEventListener("input", filter);
verdict.addEventListener("input", filter);
document.body.classList.add("scripted");
filter();
reveal(location.hash);
