// Puts the page together.
import { byId, setTheme } from "./dom.js";
import { unpack } from "./model.js";
import { showSummary } from "./summary.js";
import { showTables } from "./tables.js";
import { draw, findName, redraw, showTimeline } from "./timeline.js";

async function main() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  setTheme(prefersDark.matches);
  showSummary();
  showTables(findName);
  await unpack();
  showTimeline();
  draw();

  /** @param {boolean} dark */
  function changeTheme(dark) {
    setTheme(dark);
    redraw();
  }
  prefersDark.addEventListener("change", (e) => changeTheme(e.matches));
  byId("theme").addEventListener("click", () => changeTheme(document.documentElement.dataset.theme !== "dark"));
  document.body.dataset.drawnMs = performance.now().toFixed(0);
}

main();
