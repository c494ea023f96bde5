// Says that the editor has an open or a failed transaction, or has lost its session, and offers the way on.

import { fill, h } from "./dom.js";
import { button } from "./parts.js";

/** @import { Session } from "./session.js" */

/**
 * @param {Session} session
 * @param {(sql: string) => void} run
 * @param {() => void} done is called once a button has been used, which is about to go
 */
export function transactionBar(session, run, done) {
  const element = h("div", { role: "status" });
  /** @type {(label: string, act: () => void, className: string) => HTMLElement} */
  const action = (label, act, className) =>
    button(
      label,
      () => {
        done();
        act();
      },
      className,
    );
  const commit = action("Commit", () => run("COMMIT"), "commit");
  const rollBack = action("Roll back", () => run("ROLLBACK"), "rollback");
  const renew = action("Start a new session", () => session.renew(), "renew");

  /** @type {(kind: string, title: string, text: string, ...actions: HTMLElement[]) => void} */
  const say = (kind, title, text, ...actions) =>
    fill(element, h("div", `message transaction ${kind}`, h("p", {}, h("strong", {}, title), ` ${text}`), ...actions));

  function draw() {
    switch (session.shownTransaction) {
      case "open":
        say("notice", "A transaction is open.", "Nobody else sees its changes until you commit.", commit, rollBack);
        break;
      case "failed":
        say("error", "The transaction has failed.", "Nothing runs until you roll back.", rollBack);
        break;
      case "lost":
        say("error", "The editor's session has ended.", session.loss, renew);
        break;
      default:
        fill(element);
    }
  }
  session.addEventListener("change", draw);
  draw();
  return element;
}
