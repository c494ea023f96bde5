// The form that asks for a role, its password and a database.

import { database, problemOf, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { brand, message } from "./parts.js";

/** @import { Problem } from "./api.js" */

/**
 * Loads the page anew, on another database.
 * @param {string} name
 */
export function goToDatabase(name) {
  const [page] = location.hash.split("/");
  location.assign(`?${new URLSearchParams({ database: name })}${page}`);
}

/**
 * @param {string} role to suggest
 * @param {() => Promise<void>} enter is called once the password has been accepted
 * @param {Problem} [problem] why the form is shown
 */
export function loginForm(role, enter, problem) {
  const user = h("input", { name: "user", value: role, autocomplete: "username", required: true });
  const password = h("input", {
    name: "password",
    type: "password",
    autocomplete: "current-password",
    autofocus: true,
  });
  const chosen = h("input", { name: "database", value: database, required: true });
  const trouble = h("div", {}, problem && message(problem));
  const form = h(
    "form",
    "card login",
    brand(),
    h("p", "faint", "Sign in as you would from a SQL client."),
    h("label", {}, "Role", user),
    h("label", {}, "Password", password),
    h("label", {}, "Database", chosen),
    trouble,
    h("button", "primary", "Sign in"),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await signIn(user.value, password.value);
      if (chosen.value === database) await enter();
      else goToDatabase(chosen.value);
    } catch (error) {
      fill(trouble, message(problemOf(error)));
    }
  };
  return form;
}
