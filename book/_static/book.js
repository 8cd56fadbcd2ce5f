// A page opened from disk may not fetch others, so search then lists its results without excerpts.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

// Mark what is wider than the page, for book.css to say that it scrolls.
const markIfCut = (box) => box.classList.toggle("cut", box.scrollWidth > box.clientWidth + 2);

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  const watcher = new ResizeObserver((changes) => changes.forEach(({ target }) => markIfCut(target)));
  const scrolling = ".pst-scrollable-table-container, div.math, .cell_output .output, .highlight pre";
  document.querySelectorAll(`.bd-article :is(${scrolling})`).forEach((box) => watcher.observe(box));
});

// On a phone the contents lie over the page, so a choice in them closes them.
addEventListener("click", ({ target }) => {
  target.closest?.("a[href]")?.closest("dialog")?.close();
});

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const asked = words(new URLSearchParams(location.search).get("q") ?? "");

  // A page whose own title has every word comes before any section or function.
  Scorer.score = ([, title, anchor, , score]) =>
    score + 1000 * (!anchor && asked.every((word) => words(title).includes(word)));

  // Excerpts come from the prose, without menus, toggles, controls or formulas.
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const clutter = "script, style, summary, .headerlink, .notebook-links, .cell_input, .knobs, div.math";
    page.querySelectorAll(clutter).forEach((each) => each.remove());
    const section = anchor && page.getElementById(anchor.slice(1));
    const text = (section || page.querySelector("article"))?.textContent ?? "";
    return text.replace(/\\[()]/g, "").replace(/\s+/g, " ");
  };
});
