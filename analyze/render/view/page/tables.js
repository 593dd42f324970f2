// Sortable tables with their histograms, and shaded source.
import { page } from "./data.js";
import { byId, html, link, svg } from "./dom.js";
import { duration, grouped } from "./units.js";

/** @typedef {import("./data.js").Sheet} Sheet */
/** @typedef {import("./data.js").Row} Row */
/** @typedef {import("./data.js").Histogram} Histogram */

/** How many rows a table shows at first. */
const FIRST_ROWS = 15;

/** The duration at a share of a histogram's width. @type {(h: Histogram, share: number) => number} */
const durationAt = (h, share) => h.low * (h.high / h.low) ** share;

/** @type {(h: Histogram, width: number, height: number) => Element[]} */
function bars(h, width, height) {
  const n = h.counts.length;
  const most = Math.max(...h.counts);
  return h.counts.flatMap((count, i) => {
    // A single outlier must be visible beside a million.
    const tall = Math.max(1.5, (height * count) / most);
    const title = `${grouped(count)} from ${duration(durationAt(h, i / n))} to ${duration(durationAt(h, (i + 1) / n))}`;
    const box = { x: (i * width) / n, y: height - tall, width: width / n - 1, height: tall };
    return count === 0 ? [] : [svg("rect", box, svg("title", {}, title))];
  });
}

/** @param {Histogram} h */
function largeChart(h) {
  const [width, height, ticks] = [640, 110, 4];
  const x = (width * Math.log(Math.max(1, h.median) / h.low)) / Math.log(h.high / h.low);
  const chart = svg(
    "svg",
    { viewBox: `-40 -18 ${width + 80} ${height + 40}`, width: width + 80, role: "img", "aria-label": "Histogram of durations" },
    ...bars(h, width, height),
    svg("line", { x1: 0, x2: width, y1: height, y2: height }),
    svg("line", { x1: x, x2: x, y1: -4, y2: height, class: "median" }),
    svg("text", { x, y: -8, "text-anchor": "middle" }, `median ${duration(h.median)}`),
  );
  for (let i = 0; i <= ticks; i++)
    chart.append(svg("text", { x: (i * width) / ticks, y: height + 15, "text-anchor": "middle" }, duration(durationAt(h, i / ticks))));
  return chart;
}

/** A small histogram that opens a large one below its row. @type {(h: Histogram, row: HTMLTableRowElement) => HTMLElement} */
function smallChart(h, row) {
  const [width, height] = [128, 20];
  const below = html("tr");
  const chart = svg("svg", { width, height }, svg("line", { x1: 0, x2: width, y1: height, y2: height }), ...bars(h, width, height));
  const button = link(chart, () => {
    if (below.isConnected) {
      below.remove();
    } else {
      below.replaceChildren(html("td", { colspan: row.cells.length, class: "number" }, largeChart(h)));
      row.after(below);
    }
    button.ariaExpanded = String(below.isConnected);
  });
  button.ariaExpanded = "false";
  button.ariaLabel = `Histogram, from ${duration(h.low)} to ${duration(h.high)}`;
  return button;
}

/** @type {(sheet: Sheet, column: number) => Record<string, string>} */
const alignment = (sheet, column) => ({ class: sheet.columns[column].numeric ? "number" : "" });

/** @type {(sheet: Sheet, row: Row) => HTMLTableRowElement} */
const plainRow = (sheet, row) => html("tr", {}, ...row.cells.map((cell, i) => html("td", alignment(sheet, i), cell)));

/** @type {(sheet: Sheet, heads: HTMLElement[], body: HTMLElement, kind: string) => HTMLElement} */
function sheetCard(sheet, heads, body, kind) {
  const table = html("table", { class: kind }, html("thead", {}, html("tr", {}, ...heads)), body);
  const footer = sheet.footer.map((line) => html("p", { class: "faint" }, line));
  return html("section", { class: "card" }, html("h2", {}, sheet.title), html("div", { class: "sheet" }, table), ...footer);
}

/** @type {(sheet: Sheet, find: (name: string) => void) => HTMLElement} */
function sortableCard(sheet, find) {
  const body = html("tbody");
  const charted = sheet.rows.some((row) => row.histogram);
  let limit = sheet.rows.length > FIRST_ROWS + 5 ? FIRST_ROWS : Infinity;

  /** @param {Row} row */
  function rowOf(row) {
    const tr = plainRow(sheet, row);
    const name = link(row.cells[0], () => find(row.cells[0]));
    name.title = "Find in the timeline";
    tr.cells[0].replaceChildren(name);
    if (charted) tr.append(html("td", { class: "chart" }, row.histogram ? smallChart(row.histogram, tr) : ""));
    return tr;
  }
  const fill = () => body.replaceChildren(...sheet.rows.slice(0, limit).map(rowOf));

  /** @param {number} i */
  function sortBy(i) {
    const { numeric } = sheet.columns[i];
    const descending = heads[i].ariaSort ? heads[i].ariaSort === "ascending" : numeric;
    for (const head of heads) head.ariaSort = null;
    heads[i].ariaSort = descending ? "descending" : "ascending";
    sheet.rows.sort((a, b) => (descending ? -1 : 1) * (numeric ? a.values[i] - b.values[i] : a.cells[i].localeCompare(b.cells[i])));
    fill();
  }
  /** @type {HTMLElement[]} */
  const heads = sheet.columns.map((column, i) => html("th", alignment(sheet, i), link(column.title, () => sortBy(i))));
  if (charted) heads.push(html("th", {}, "Durations, log scale"));

  const card = sheetCard(sheet, heads, body, "");
  if (limit < Infinity) {
    const more = link(`Show all ${grouped(sheet.rows.length)} rows`, () => {
      limit = Infinity;
      fill();
      more.remove();
      body.rows[FIRST_ROWS].querySelector("button")?.focus();
    });
    card.append(html("p", {}, more));
  }
  fill();
  return card;
}

/** @param {Sheet} sheet */
function sourceCard(sheet) {
  const body = html("tbody");
  for (const row of sheet.rows) {
    const tr = body.appendChild(plainRow(sheet, row));
    tr.style.setProperty("--shade", String(0.5 * Math.sqrt(row.shade ?? 0)));
  }
  return sheetCard(sheet, sheet.columns.map((column, i) => html("th", alignment(sheet, i), column.title)), body, "source");
}

/** @param {(name: string) => void} find shows a name in the timeline */
export function showTables(find) {
  byId("tables").append(...page.tables.map((sheet) => sortableCard(sheet, find)));
  byId("sources").append(...page.sources.map(sourceCard));
}
