// Draws a query's plan: a card for each stage, below the stage that reads it.

import { select } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { bytes, count, counted, duration, roughly } from "./format.js";
import { bar, empty } from "./parts.js";

/**
 * @typedef {object} Operator a row of dfd.operators; the measurements are null if it has not run
 * @property {number} stage
 * @property {number} operator
 * @property {number | null} parent
 * @property {number | null} from_stage
 * @property {string} title
 * @property {string | null} detail
 * @property {number} rows_expected
 * @property {number | null} rows
 * @property {number | null} bytes
 * @property {number | null} time_ms summed over the stage's tasks
 */

/**
 * @typedef {object} Task a row of dfd.stage_tasks
 * @property {number} stage
 * @property {string} node
 * @property {boolean} running
 * @property {number} busy_ms
 * @property {number} rows_in
 */

/** @param {string} id of a query */
export async function planOf(id) {
  /** @type {[Operator[], Task[]]} */
  const [operators, tasks] = await Promise.all([
    select("SELECT * FROM dfd.operators WHERE query_id = $1 ORDER BY operator", [id]),
    select("SELECT * FROM dfd.stage_tasks WHERE query_id = $1 ORDER BY stage, task", [id]),
  ]);
  if (operators.length === 0) return empty("There is no plan to show for this query.");
  const perTask = operators.map((o) => ({
    ...o,
    time_ms: (o.time_ms ?? 0) / Math.max(1, tasks.filter((t) => t.stage === o.stage).length),
  }));
  return graph(id, perTask, tasks);
}

/** Where the user has scrolled to, in a plan that is drawn again while its query runs. */
let scrolled = { id: "", left: 0 };

/**
 * @param {string} id
 * @param {Operator[]} operators with the time of the average task
 * @param {Task[]} tasks
 */
function graph(id, operators, tasks) {
  const slowest = Math.max(...operators.map(workOf));
  /** @type {Map<number, HTMLElement>} */
  const cards = new Map();
  /**
   * @param {number} stage
   * @returns {HTMLElement | null} null if another reader of the stage has it already
   */
  const branch = (stage) => {
    if (cards.has(stage)) return null;
    const own = operators.filter((o) => o.stage === stage);
    const element = card(
      stage,
      own,
      tasks.filter((t) => t.stage === stage),
      slowest,
    );
    cards.set(stage, element);
    const senders = own.flatMap((o) => (o.from_stage === null ? [] : (branch(o.from_stage) ?? [])));
    return h("div", "branch", element, senders.length > 0 && h("div", "senders", ...senders));
  };
  const edges = svg("svg", { class: "edges" });
  const canvas = h("div", "canvas", edges, branch(0));
  const frame = h("div", "plan", canvas);
  const leaves = canvas.querySelectorAll(".stage:only-child").length;
  canvas.style.setProperty("--leaves", String(leaves));
  const layout = new ResizeObserver(() => {
    if (!canvas.isConnected) return layout.disconnect();
    fill(edges, ...operators.flatMap((o) => edge(o, cards, operators)));
    frame.scrollLeft = scrolled.id === id ? scrolled.left : (frame.scrollWidth - frame.clientWidth) / 2;
  });
  frame.onscroll = () => {
    scrolled = { id, left: frame.scrollLeft };
  };
  layout.observe(canvas);
  return frame;
}

/**
 * An exchange's time is spent waiting, not working.
 * @param {Operator} operator
 */
const workOf = (operator) => (operator.from_stage === null ? (operator.time_ms ?? 0) : 0);

/**
 * @param {number} stage
 * @param {Operator[]} operators
 * @param {Task[]} tasks
 * @param {number} slowest
 */
function card(stage, operators, tasks, slowest) {
  /** @type {Map<number | null, number>} */
  const indents = new Map();
  const lines = operators.map((o) => {
    const hasSiblings = operators.filter((other) => other.parent === o.parent).length > 1;
    const indent = (indents.get(o.parent) ?? 0) + Number(hasSiblings);
    indents.set(o.operator, indent);
    return line(o, indent, hasSiblings, slowest);
  });
  const busy = Math.max(0, ...tasks.map((t) => t.busy_ms));
  return h(
    "article",
    `stage ${tasks.some((t) => t.running) ? "running" : ""}`,
    h(
      "div",
      "spread",
      h("h2", {}, `Stage ${stage}`),
      skew(tasks),
      h("span", "faint", `${counted(tasks.length, "task")} · ${duration(busy)}`),
    ),
    h("ol", {}, ...lines),
    tasks.length > 1 && shares(tasks),
  );
}

/**
 * @param {Operator} operator
 * @param {number} indent
 * @param {boolean} isInput whether it is one of several of its parent's
 * @param {number} slowest
 */
function line(operator, indent, isInput, slowest) {
  const { title, detail, rows, rows_expected, from_stage } = operator;
  const share = workOf(operator) / slowest;
  const name = h("span", `name ${isInput ? "input" : ""}`, title, detail !== null && h("small", {}, detail));
  name.style.marginLeft = `${Math.min(indent, 8) * 10}px`;
  const measured = rows === null ? "It has not run" : `It made ${counted(rows, "row")}`;
  return h(
    "li",
    {
      className: from_stage === null ? "" : "exchange",
      title: [title, detail, `${measured}; the planner expected ${count(rows_expected)}.`].filter(Boolean).join("\n"),
    },
    name,
    h("span", "number", rows === null ? "" : counted(rows, "row", roughly)),
    from_stage === null && rows !== null
      ? h("span", "number", duration(workOf(operator)), bar(share, share > 0.66 ? "hot" : ""))
      : h("span"),
  );
}

/**
 * Skew is how many times the average share of a stage's rows its busiest task had.
 * @param {Task[]} tasks
 */
function skew(tasks) {
  const total = tasks.reduce((sum, t) => sum + t.rows_in, 0);
  if (tasks.length < 2 || total === 0) return null;
  const ratio = (Math.max(...tasks.map((t) => t.rows_in)) * tasks.length) / total;
  const title = "The rows of the task that read the most, over the average";
  return h("span", { className: `badge skew ${ratio >= 1.5 ? "uneven" : ""}`, title }, `skew ${ratio.toFixed(1)}×`);
}

/** @param {Task[]} tasks */
function shares(tasks) {
  const most = Math.max(...tasks.map((t) => t.rows_in));
  const cells = tasks.flatMap((t) => [
    h("span", "name", t.node),
    bar(t.rows_in / most),
    h("span", "number", `${roughly(t.rows_in)} in`),
    h("span", "number", duration(t.busy_ms)),
  ]);
  return h("div", "shares", ...cells);
}

/**
 * Draws the way of an exchange's rows, wider for more of them.
 * @param {Operator} exchange
 * @param {Map<number | null, HTMLElement>} cards
 * @param {Operator[]} operators
 */
function edge(exchange, cards, operators) {
  const [from, to] = [cards.get(exchange.from_stage), cards.get(exchange.stage)];
  if (!from || !to) return [];
  const inputs = operators.filter((o) => o.stage === exchange.stage && o.from_stage !== null);
  const [x1, y1] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop];
  const x2 = to.offsetLeft + (to.offsetWidth * (inputs.indexOf(exchange) + 1)) / (inputs.length + 1);
  const y2 = to.offsetTop + to.offsetHeight;
  const [x, y, rows] = [(x1 + x2) / 2, (y1 + y2) / 2, exchange.rows ?? 0];
  const label = [exchange.title.split(" ")[0], counted(rows, "row", roughly), exchange.bytes && bytes(exchange.bytes)]
    .filter(Boolean)
    .join(" · ");
  const width = label.length * 6.2 + 16;
  return [
    svg("path", {
      d: `M${x1} ${y1}C${x1} ${y} ${x2} ${y} ${x2} ${y2 + 8}`,
      "stroke-width": 1.5 + Math.log10(rows + 1) / 2,
    }),
    svg("polygon", { points: `${x2},${y2} ${x2 - 7},${y2 + 9} ${x2 + 7},${y2 + 9}` }),
    svg("rect", { x: x - width / 2, y: y - 6, width, height: 21, rx: 10 }),
    svg("text", { x, y: y + 8.5 }, label),
  ];
}
