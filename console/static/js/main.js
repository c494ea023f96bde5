// Signs the user in, and shows the page that the address names.

import { database, events, isSignedIn, problemOf, select, signOut } from "./api.js";
import { Catalog, listDatabases } from "./catalog.js";
import { clusterPage } from "./cluster.js";
import { fill, h } from "./dom.js";
import { createEditor } from "./editor.js";
import { goToDatabase, loginForm } from "./login.js";
import { badge, brand, button, message } from "./parts.js";
import { queriesPage, queryPage } from "./queries.js";
import { tablesPage } from "./tables.js";

/** @import { Session } from "./session.js" */
/** @typedef {{user: string, version: string}} Identity */

async function identify() {
  /** @type {Identity[]} */
  const [identity] = await select(`SELECT session_user AS "user", max(version) AS version FROM dfd.nodes`);
  return identity;
}

/** @param {Identity} identity */
function showConsole({ user, version }) {
  const catalog = new Catalog();
  const editor = createEditor(user, catalog);
  /** @type {Record<string, (gone: AbortSignal, ...names: string[]) => Element>} */
  const pages = {
    editor: () => editor.page,
    queries: (gone, id) => (id ? queryPage(id, editor.open, gone) : queriesPage(gone)),
    tables: (gone, schema, name) => tablesPage(schema, name, editor.open, gone),
    cluster: clusterPage,
  };
  const links = Object.keys(pages).map((name) => h("a", { href: `#${name}` }, name));
  const main = h("main");
  const header = h(
    "header",
    {},
    brand(),
    h("nav", {}, ...links),
    transactionBadge(editor.session),
    h("span", "faint version", version),
    databasePicker(catalog),
    h("span", "user", user),
    isSignedIn() && button("Sign out", () => leave(editor.session), "sign-out"),
  );
  fill(document.body, header, main);

  let showing = new AbortController();
  const route = () => {
    const [wanted, ...names] = location.hash.slice(1).split("/");
    const name = Object.hasOwn(pages, wanted) ? wanted : "editor";
    for (const link of links) link.ariaCurrent = link.textContent === name ? "page" : null;
    showing.abort();
    showing = new AbortController();
    fill(main, pages[name](showing.signal, ...names.map(decoded)));
    if (name === "editor") editor.focus();
  };
  addEventListener("hashchange", route);
  route();
  events.addEventListener("refused", () => signInAgain(user));
}

/**
 * A name that was typed into the address may have a % that escapes nothing.
 * @param {string} name
 */
function decoded(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/**
 * Shows on every page that the editor has a transaction.
 * @param {Session} session
 */
function transactionBadge(session) {
  const names = { none: null, open: "transaction open", failed: "transaction failed", lost: "session ended" };
  const element = h("span", "session");
  const draw = () => {
    const name = names[session.shownTransaction];
    fill(element, name && h("a", { href: "#editor" }, badge(name)));
  };
  session.addEventListener("change", draw);
  draw();
  return element;
}

/** @param {Catalog} catalog */
function databasePicker(catalog) {
  const picker = h("select", { name: "database", ariaLabel: "Database" });
  /** @param {string[]} names */
  const offer = (names) => {
    const all = [...new Set([database, ...names])].sort();
    fill(picker, ...all.map((name) => h("option", { value: name, selected: name === database }, name)));
  };
  // Without the list, the picker still says which database this is.
  const load = () => listDatabases().then(offer, () => {});
  picker.onchange = () => {
    const chosen = picker.value;
    picker.value = database; // the user may yet choose to stay, for the sake of a transaction
    goToDatabase(chosen);
  };
  catalog.addEventListener("change", load);
  offer([]);
  void load();
  return h("label", "database faint", "Database ", picker);
}

/** @param {Session} session */
async function leave(session) {
  if (session.isEngaged && !confirm("Signing out ends the editor's statement and rolls back its transaction.")) return;
  await session.close();
  await signOut().finally(() => location.reload());
}

/**
 * Asks for the password over the page, which keeps its results and its session.
 * @param {string} user
 */
function signInAgain(user) {
  if (document.querySelector("dialog")) return;
  const enter = async () => {
    if ((await identify()).user === user) dialog.close();
    else location.reload();
  };
  const dialog = h("dialog", {}, loginForm(user, enter, { code: "", message: "Your sign-in has ended." }));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

const enter = async () => showConsole(await identify());
try {
  await enter();
} catch (error) {
  const problem = problemOf(error);
  // Another role or another database may get in.
  if (problem.code.startsWith("28")) fill(document.body, loginForm("dfd", enter));
  else if (problem.code === "3D000" || problem.code === "42501") fill(document.body, loginForm("dfd", enter, problem));
  else fill(document.body, h("section", "page", message(problem)));
}
