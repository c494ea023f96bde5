import { problemOf, useCredentials } from "./api.js";
import { fill, h } from "./dom.js";
import { message } from "./parts.js";

/**
 * Returns the form that asks for a role and its password.
 * @param {() => Promise<void>} enter fails if they are wrong
 */
export function loginForm(enter) {
  const user = h("input", { name: "user", value: "dfd", autocomplete: "username", required: true });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", autofocus: true });
  const trouble = h("div");
  const form = h(
    "form",
    "card login",
    h("span", "brand", h("img", { src: "logo.svg", alt: "" }), "dfd"),
    h("p", "faint", "Sign in as you would from a SQL client."),
    h("label", {}, "Role", user),
    h("label", {}, "Password", password),
    trouble,
    h("button", "primary", "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    useCredentials(user.value, password.value);
    enter().catch((error) => fill(trouble, message(problemOf(error))));
  };
  return form;
}
