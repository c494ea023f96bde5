// The nodes and their load.

import { select } from "./api.js";
import { h, svg } from "./dom.js";
import { bytes, count, counted } from "./format.js";
import { live } from "./live.js";
import { badge, bar, figure } from "./parts.js";

/**
 * @typedef {object} Member a row of dfd.nodes; the load is null if the node does not answer
 * @property {string} name
 * @property {string} state
 * @property {string | null} version
 * @property {number} threads
 * @property {number | null} memory_used
 * @property {number | null} memory_limit
 * @property {number | null} tasks_running
 * @property {number | null} tasks_run
 */

/** How many readings a node's chart shows. */
const remembered = 60;

/** @param {AbortSignal} gone */
export function clusterPage(gone) {
  /** @type {Map<string, Member[]>} */
  const histories = new Map();
  /** @param {Member} member */
  const historyOf = (member) => {
    const history = [...(histories.get(member.name) ?? []), member].slice(-remembered - 1);
    histories.set(member.name, history);
    return history;
  };
  const load = async () => {
    /** @type {Member[]} */
    const members = await select("SELECT * FROM dfd.nodes ORDER BY name");
    return [totals(members), h("div", "nodes", ...members.map((member) => card(member, historyOf(member))))];
  };
  return h("section", "page", h("h1", {}, "Cluster"), live(load, gone));
}

/** @param {Member[]} members */
function totals(members) {
  const alive = members.filter((member) => member.state === "alive");
  /** @param {(member: Member) => number | null} of */
  const sum = (of) => alive.reduce((total, member) => total + (of(member) ?? 0), 0);
  return h(
    "div",
    "card figures",
    figure("Nodes alive", h("span", "perishable", `${alive.length} of ${members.length}`)),
    figure("Threads", count(sum((m) => m.threads))),
    figure("Memory in use", `${bytes(sum((m) => m.memory_used))} of ${bytes(sum((m) => m.memory_limit))}`),
    figure("Tasks running", count(sum((m) => m.tasks_running))),
    figure("Tasks run", count(sum((m) => m.tasks_run))),
  );
}

/**
 * @param {Member} member
 * @param {Member[]} history
 */
function card({ name, state, version, threads, memory_used, memory_limit, tasks_running, tasks_run }, history) {
  const head = [
    h("div", "spread", h("h2", {}, name), badge(state)),
    h("p", "faint", `${counted(threads, "thread")} · ${version ?? ""}`),
  ];
  if (memory_used === null || memory_limit === null) {
    return h("article", "card node", ...head, h("p", "faint", "It does not answer."));
  }
  return h(
    "article",
    "card node",
    ...head,
    h("div", "spread", h("span", "label", "Memory"), `${bytes(memory_used)} of ${bytes(memory_limit)}`),
    bar(memory_used / memory_limit),
    h(
      "div",
      "spread",
      h("span", "label", "Tasks"),
      `${count(tasks_running ?? 0)} running, ${count(tasks_run ?? 0)} run`,
    ),
    sparkline(history),
    h("span", "label", "Tasks in each second, while this page is open"),
  );
}

/**
 * Draws how many tasks there were between each reading and the next.
 * @param {Member[]} history
 */
function sparkline(history) {
  const tasks = history
    .slice(1)
    .map((now, i) => Math.max(0, (now.tasks_run ?? 0) - (history[i].tasks_run ?? Infinity)) + (now.tasks_running ?? 0));
  const most = Math.max(4, ...tasks);
  const columns = Array.from({ length: remembered }, (_, x) => {
    const n = tasks[x + tasks.length - remembered] ?? 0;
    const height = Math.max(0.05, n / most);
    return svg("rect", { class: n === 0 ? "idle" : "", x, width: 0.7, y: 1 - height, height });
  });
  const frame = { class: "sparkline", viewBox: `0 0 ${remembered} 1`, preserveAspectRatio: "none" };
  return svg("svg", frame, ...columns);
}
