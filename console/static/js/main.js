// Signs the user in, and shows the page that the address names.

import { events, problemOf, select } from "./api.js";
import { clusterPage } from "./cluster.js";
import { fill, h } from "./dom.js";
import { createEditor } from "./editor.js";
import { loginForm } from "./login.js";
import { button, message } from "./parts.js";
import { queriesPage, queryPage } from "./queries.js";
import { tablesPage } from "./tables.js";

/** @typedef {{user: string, version: string}} Identity */

/** @returns {Promise<Identity[]>} */
const identify = () => select(`SELECT current_user AS "user", max(version) AS version FROM dfd.nodes`);

/** @param {Identity} identity */
function showConsole({ user, version }) {
  const editor = createEditor();
  /** @type {Record<string, (gone: AbortSignal, ...names: string[]) => Element>} */
  const pages = {
    editor: () => editor.page,
    queries: (gone, id) => (id ? queryPage(id, editor.open, gone) : queriesPage(gone)),
    tables: (gone, schema, name) => tablesPage(schema, name, editor.open, gone),
    cluster: clusterPage,
  };
  const links = Object.keys(pages).map((name) => h("a", { href: `#${name}` }, name));
  const main = h("main");
  fill(
    document.body,
    h(
      "header",
      {},
      h("span", "brand", h("img", { src: "logo.svg", alt: "" }), "dfd"),
      h("nav", {}, ...links),
      h("span", "faint", version),
      h("span", "user", user),
      signedIn && button("Sign out", () => location.reload()),
    ),
    main,
  );

  let showing = new AbortController();
  const route = () => {
    const [wanted, ...names] = location.hash.slice(1).split("/");
    const name = Object.hasOwn(pages, wanted) ? wanted : "editor";
    for (const link of links) link.ariaCurrent = link.textContent === name ? "page" : null;
    showing.abort();
    showing = new AbortController();
    fill(main, pages[name](showing.signal, ...names.map(decodeURIComponent)));
    main.querySelector("textarea")?.focus();
  };
  addEventListener("hashchange", route);
  route();
  events.addEventListener("refused", () => location.reload());
}

let signedIn = false;
try {
  showConsole((await identify())[0]);
} catch (error) {
  const enter = async () => {
    const [identity] = await identify();
    signedIn = true;
    showConsole(identity);
  };
  const problem = problemOf(error);
  fill(document.body, problem.code.startsWith("28") ? loginForm(enter) : h("section", "page", message(problem)));
}
