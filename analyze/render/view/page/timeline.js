// Moving about the timeline, with a pointer or the keyboard.
import { thinned, tracks } from "./data.js";
import { nameOf, showDetails, showOmitted } from "./details.js";
import { byId, tip } from "./dom.js";
import { NONE, endOf, events, find, firstFrom, firstThat, gaps, isUntimed, lanes, linksOf, search } from "./model.js";
import { paintOverview, watchOverview } from "./overview.js";
import { GUTTER, ROW, RULER, layOut, paint, perPixel, timeAt, view } from "./paint.js";
import { duration, grouped, moment } from "./units.js";

const surface = /** @type {HTMLCanvasElement} */ (byId("timeline"));
const overview = /** @type {HTMLCanvasElement} */ (byId("overview"));
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const scroller = byId("scroller");

/** The shortest stretch that can be shown, in nanoseconds. */
const CLOSEST = 20;
let frame = 0;

export function draw() {
  frame = 0;
  view.width = Math.max(1, surface.clientWidth - GUTTER);
  view.scroll = scroller.scrollTop;
  paint(surface);
  paintOverview(overview);
}

export function redraw() {
  frame ||= requestAnimationFrame(draw);
}

/** @type {(from: number, to: number) => void} */
function show(from, to) {
  const length = Math.min(tracks.length, Math.max(CLOSEST, to - from));
  view.from = Math.max(0, Math.min((from + to - length) / 2, tracks.length - length));
  view.to = view.from + length;
  const ends = [view.from, view.to].map((time) => moment(tracks.from + time, length / 100, tracks.from + view.to));
  const range = byId("range");
  range.textContent = `${ends.join(" to ")} (${duration(length)})`;
  Object.assign(range.dataset, { from: tracks.from + view.from, to: tracks.from + view.to });
  showOmitted();
  redraw();
}

/** Zooms about a time: by default the selection if it is on screen, and else the middle. @type {(factor: number, about?: number) => void} */
function zoom(factor, about) {
  const selected = view.selected === NONE ? -1 : events.start[view.selected];
  about ??= selected >= view.from && selected <= view.to ? selected : (view.from + view.to) / 2;
  factor = Math.max(factor, CLOSEST / (view.to - view.from));
  show(about - (about - view.from) * factor, about + (view.to - about) * factor);
}

/** @param {number} pixels */
const pan = (pixels) => show(view.from + pixels * perPixel(), view.to + pixels * perPixel());

/** @param {number} event */
function select(event) {
  view.selected = event;
  view.links = event === NONE ? [] : linksOf(event);
  showDetails((other) => {
    goTo(other);
    surface.focus({ preventScroll: true });
  });
  redraw();
}

/** Selects an event and brings it on screen. @param {number} event */
function goTo(event) {
  select(event);
  const [start, half] = [events.start[event], (view.to - view.from) / 2];
  if (endOf(event) < view.from || start > view.to) show(start - half, start + half);
  const { top } = lanes[events.lane[event]].rows[events.row[event]];
  scroller.scrollTop = Math.max(top + 2 * ROW - scroller.clientHeight, Math.min(scroller.scrollTop, top - RULER - ROW));
}

/** Fills the screen with the selection and what it is linked to. */
function fit() {
  if (view.selected === NONE) return;
  const all = [view.selected, ...view.links.slice(0, 1000)];
  const [from, to] = [Math.min(...all.map((event) => events.start[event])), Math.max(...all.map(endOf))];
  const margin = Math.max(100, (to - from) / 3);
  show(from - margin, to + margin);
}

/** Moves the selection along its lane, or starts it at the first event on screen. @param {number} by */
function stepAlong(by) {
  if (view.selected === NONE) return stepAcross(1);
  const lane = lanes[events.lane[view.selected]];
  goTo(Math.max(lane.first, Math.min(view.selected + by, lane.last - 1)));
}

/** Moves the selection to the nearest event of the next lane that has any. @param {number} by */
function stepAcross(by) {
  const [from, time] = view.selected === NONE ? [-by, view.from] : [events.lane[view.selected], events.start[view.selected]];
  for (let i = from + by; i >= 0 && i < lanes.length; i += by) {
    const lane = lanes[i];
    if (lane.first === lane.last) continue;
    const after = Math.min(firstFrom(lane, time), lane.last - 1);
    return goTo(after > lane.first && time - endOf(after - 1) < events.start[after] - time ? after - 1 : after);
  }
}

/** @param {number} by */
function nextMatch(by) {
  const { found } = search;
  if (found.length === 0) return;
  const current = found.indexOf(view.selected);
  const firstOnScreen = firstThat(0, found.length, (i) => events.start[found[i]] >= view.from);
  const next = ((current < 0 ? firstOnScreen + Math.min(0, by) : current + by) + found.length) % found.length;
  goTo(found[next]);
  if (events.duration[found[next]] < 3 * perPixel()) zoom((60 * Math.max(100, events.duration[found[next]])) / (view.to - view.from));
  byId("matches").textContent = `${grouped(next + 1)} of ${grouped(found.length)}`;
}

function searchChanged() {
  find(searchBox.value);
  const n = search.found.length;
  byId("matches").textContent = search.names.length === 0 ? "" : `${grouped(n)} ${n === 1 ? "match" : "matches"}${thinned ? " on this page" : ""}`;
  redraw();
}

/** Searches for exactly this name, and turns to the timeline. @param {string} name */
export function findName(name) {
  searchBox.value = `"${name}"`;
  searchChanged();
  byId("timeline-card").scrollIntoView({ block: "nearest" });
  surface.focus({ preventScroll: true });
}

/** The lane and the event under a point of the canvas. The narrowest can be hit from a few pixels away. @param {MouseEvent} e */
function hitAt(e) {
  const [time, y, near] = [timeAt(e.offsetX), e.offsetY + view.scroll, 3 * perPixel()];
  const lane = e.offsetX < GUTTER || e.offsetY < RULER ? undefined : lanes.find((l) => y >= l.top && y < l.top + l.height);
  const row = lane?.rows.findLast((r) => y >= r.top) ?? lane?.rows[0];
  if (!row) return { lane, event: NONE };
  const i = firstThat(0, row.events.length, (k) => row.reach[k] >= time);
  const distance = (/** @type {number} */ event) => Math.max(events.start[event] - time, time - endOf(event));
  const [event = NONE] = row.events.slice(Math.max(0, i - 1), i + 1).filter((c) => distance(c) <= near).sort((a, b) => distance(a) - distance(b));
  return { lane, event };
}

/** @param {MouseEvent} e */
function describeAt(e) {
  const { lane, event } = hitAt(e);
  if (event !== NONE) return `${nameOf(event)}\n${isUntimed(event) ? "untimed" : duration(events.duration[event])}`;
  if (!lane) return "";
  const time = timeAt(e.offsetX);
  const within = (/** @type {Float64Array} */ spans) => firstThat(0, spans.length, (i) => spans[i] > time) % 2 === 1;
  const bin = Math.floor(time / tracks.binWidth);
  const count = lane.bins.count[bin] ?? 0;
  return [
    within(gaps[lane.head.trace]) && "Not collected",
    within(lane.flights) && "Untimed commands may be running",
    count > lane.bins.kept[bin] &&
      `${grouped(count)} began in these ${duration(tracks.binWidth)}, ${grouped(count - lane.bins.kept[bin])} of them not drawn\n` +
        `The longest: ${tracks.names[lane.bins.name[bin]]}`,
  ].filter(Boolean).join("\n");
}

function watchPointer() {
  /** @type {{x: number, moved: boolean} | undefined} */
  let drag;
  surface.addEventListener("pointerdown", (e) => {
    drag = { x: e.clientX, moved: false };
    surface.setPointerCapture(e.pointerId);
  });
  surface.addEventListener("pointermove", (e) => {
    if (drag && (drag.moved || Math.abs(e.clientX - drag.x) > 3)) {
      pan(drag.x - e.clientX);
      drag = { x: e.clientX, moved: true };
    }
    tip(e, drag ? "" : describeAt(e));
  });
  surface.addEventListener("pointerup", (e) => {
    if (drag && !drag.moved) select(hitAt(e).event);
  });
  surface.addEventListener("lostpointercapture", () => (drag = undefined));
  surface.addEventListener("pointerleave", (e) => tip(e, ""));
  surface.addEventListener("dblclick", (e) => (view.selected === NONE ? zoom(0.25, timeAt(e.offsetX)) : fit()));
  surface.addEventListener("wheel", wheel, { passive: false });
}

/** The plain wheel is left to scroll, until a click on a timeline that does not scroll asks for it. @param {WheelEvent} e */
function wheel(e) {
  const claimed = document.activeElement === surface && scroller.scrollHeight <= scroller.clientHeight;
  if (e.shiftKey || Math.abs(e.deltaX) > Math.abs(e.deltaY)) pan(e.deltaX || e.deltaY);
  else if (e.ctrlKey || e.metaKey || claimed) zoom(2 ** (Math.max(-60, Math.min(60, e.deltaY)) / 120), timeAt(Math.max(GUTTER, e.offsetX)));
  else return;
  e.preventDefault();
}

const showAll = () => show(0, tracks.length);
const zoomIn = () => zoom(0.5);
const zoomOut = () => zoom(2);

/** @type {Record<string, (back: boolean) => void>} */
const keys = {
  w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut, 0: showAll, f: fit,
  a: () => pan(-view.width / 5), d: () => pan(view.width / 5),
  arrowleft: () => stepAlong(-1), arrowright: () => stepAlong(1), arrowup: () => stepAcross(-1), arrowdown: () => stepAcross(1),
  n: (back) => nextMatch(back ? -1 : 1),
  enter: () => view.links.length > 0 && goTo(view.links[0]),
  escape: () => select(NONE),
};

/** Letters work anywhere on the page. Keys that also scroll it or press buttons work when the timeline has the focus. @param {KeyboardEvent} e */
function keyPressed(e) {
  if (e.ctrlKey || e.metaKey || e.altKey) return;
  const action = keys[e.key.toLowerCase()];
  if (e.target === searchBox) {
    if (e.key === "Enter") nextMatch(e.shiftKey ? -1 : 1);
    if (e.key === "Escape") surface.focus();
    return;
  }
  if (e.key === "/") searchBox.select();
  else if (action && (e.key.length === 1 || e.target === surface)) action(e.shiftKey);
  else return;
  e.preventDefault();
}

export function showTimeline() {
  const height = layOut();
  function resize() {
    const shown = Math.min(height, Math.floor(0.62 * innerHeight));
    scroller.style.height = surface.style.height = `${shown}px`;
    byId("spacer").style.height = `${height - shown}px`;
    redraw();
  }
  resize();
  addEventListener("resize", resize);
  new ResizeObserver(redraw).observe(scroller);
  scroller.addEventListener("scroll", redraw);
  addEventListener("keydown", keyPressed);
  searchBox.addEventListener("input", searchChanged);
  byId("zoom-in").addEventListener("click", zoomIn);
  byId("zoom-out").addEventListener("click", zoomOut);
  byId("zoom-all").addEventListener("click", showAll);
  watchPointer();
  watchOverview(overview, show);
  select(NONE);
  showAll();
}
