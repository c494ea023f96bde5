// The box that SQL is typed in: a transparent textarea over a coloured copy of its text.

import { fill, h } from "./dom.js";
import { highlighted } from "./highlight.js";

/** @param {() => void} submit is called for Ctrl-Enter */
export function createInput(submit) {
  const area = h("textarea", { spellcheck: false, autocapitalize: "off", wrap: "off", ariaLabel: "SQL" });
  const colours = h("pre", { ariaHidden: "true" });
  const numbers = h("pre", { className: "lines", ariaHidden: "true" });

  const paint = (fault = -1) => {
    fill(colours, ...highlighted(area.value, fault), "\n");
    fill(numbers, Array.from(area.value.split("\n"), (_, i) => i + 1).join("\n"));
  };
  area.oninput = () => paint();
  area.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      submit();
    }
  };

  return {
    element: h("div", "sql-input", h("div", "sheet", numbers, h("div", "layers", colours, area))),

    /** @param {string} sql */
    set(sql) {
      area.value = sql;
      paint();
    },

    /** Returns the selected text, or all of it, and what marks a fault in that. */
    take() {
      paint();
      const { value, selectionStart, selectionEnd } = area;
      const [start, end] = selectionStart < selectionEnd ? [selectionStart, selectionEnd] : [0, value.length];
      const sql = value.slice(start, end);
      /**
       * @param {number} position counts characters from 1
       * @returns {string} the place, in words
       */
      const markFault = (position) => {
        const before = value.slice(0, start) + [...sql].slice(0, position - 1).join("");
        if (area.value === value) {
          paint(before.length);
          area.setSelectionRange(before.length, before.length);
          colours.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
        }
        const lines = before.split("\n");
        return `line ${lines.length}, column ${[...lines[lines.length - 1]].length + 1}`;
      };
      return { sql, markFault };
    },
  };
}
