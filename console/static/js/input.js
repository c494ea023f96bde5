// The box that SQL is typed in. CodeMirror edits and colours it, but statements.js says where statements end.

import * as cm from "../lib/codemirror.js";
import { h } from "./dom.js";
import { split, statementAt } from "./statements.js";

/** @import { CompletionSource } from "@codemirror/autocomplete" */
/** @import { DecorationSet } from "@codemirror/view" */
/** @import { StateEffectType } from "@codemirror/state" */
/** @import { Draft } from "./drafts.js" */
/** @import { Dialect } from "./tokens.js" */
/** @typedef {"current" | "all"} Scope what to run: the selection or the statement at the cursor, or everything */

/**
 * @typedef {object} InputOptions
 * @property {(scope: Scope) => void} submit
 * @property {(text: string) => void} changed
 * @property {() => Dialect} dialect
 * @property {CompletionSource[]} completions
 */

/** Beyond this length, marking the statement at the cursor would make typing slow. */
const longestMarked = 200_000;

const colours = cm.HighlightStyle.define([
  { tag: cm.tags.keyword, class: "keyword" },
  { tag: [cm.tags.typeName, cm.tags.standard(cm.tags.name)], class: "call" },
  { tag: cm.tags.string, class: "string" },
  { tag: cm.tags.special(cm.tags.string), class: "name" },
  { tag: [cm.tags.number, cm.tags.bool, cm.tags.null], class: "literal" },
  { tag: cm.tags.comment, class: "comment" },
]);

/** @type {StateEffectType<DecorationSet>} */
const setFault = cm.StateEffect.define();

/** Marks where an error is, until the text changes. The selection is the user's, and stays as it is. */
const fault = cm.StateField.define({
  create: () => cm.Decoration.none,
  update(marks, transaction) {
    for (const effect of transaction.effects) if (effect.is(setFault)) return effect.value;
    return transaction.docChanged ? cm.Decoration.none : marks;
  },
  provide: (field) => cm.EditorView.decorations.from(field),
});

/**
 * Marks the statement that Ctrl-Enter would run.
 * @param {() => Dialect} dialect
 */
function currentStatement(dialect) {
  return cm.EditorView.decorations.compute(["doc", "selection"], ({ doc, selection }) => {
    if (!selection.main.empty || doc.length > longestMarked) return cm.Decoration.none;
    const text = doc.toString();
    const statement = statementAt(text, split(text, dialect()), selection.main.head);
    if (!statement) return cm.Decoration.none;
    return cm.Decoration.set(cm.Decoration.mark({ class: "current" }).range(statement.from, statement.to));
  });
}

/** @param {InputOptions} options */
function extensionsFor({ submit, changed, dialect, completions }) {
  /** @param {Scope} scope */
  const runs = (scope) => () => {
    submit(scope);
    return true;
  };
  const keys = ["Ctrl", "Meta"].flatMap((key) => [
    { key: `${key}-Enter`, run: runs("current") },
    { key: `${key}-Shift-Enter`, run: runs("all") },
  ]);
  return [
    cm.keymap.of([
      ...keys,
      { key: "Tab", run: cm.acceptCompletion },
      ...cm.defaultKeymap,
      ...cm.historyKeymap,
      ...cm.searchKeymap,
    ]),
    // Enter must start a line, not put a suggestion in place of the word that was typed.
    cm.autocompletion({ override: completions, defaultKeymap: false, icons: false }),
    cm.Prec.high(cm.keymap.of(cm.completionKeymap.filter(({ key }) => key !== "Enter"))),
    cm.tooltips({ parent: document.documentElement }),
    cm.history(),
    cm.lineNumbers(),
    cm.bracketMatching(),
    cm.search({ top: true }),
    cm.PostgreSQL.language,
    cm.syntaxHighlighting(colours),
    cm.placeholder("Ctrl-Enter runs the selection, or the statement at the cursor."),
    fault,
    currentStatement(dialect),
    cm.EditorView.cspNonce.of(document.querySelector("meta[name=style-nonce]")?.getAttribute("content") ?? ""),
    cm.EditorView.contentAttributes.of({ "aria-label": "SQL" }),
    cm.EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
  ];
}

/** @param {InputOptions} options */
export function createInput(options) {
  const element = h("div", "sql-input");
  const extensions = extensionsFor(options);
  const view = new cm.EditorView({ parent: element, extensions });
  /** @type {WeakMap<Draft, cm.EditorState>} each tab keeps its selection, and what can be undone */
  const states = new WeakMap();
  /** @type {Draft | undefined} */
  let showing;

  return {
    element,
    focus: () => view.focus(),

    /** @param {Draft} draft */
    show(draft) {
      if (showing) states.set(showing, view.state);
      showing = draft;
      view.setState(states.get(draft) ?? cm.EditorState.create({ doc: draft.text, extensions }));
      view.focus();
    },

    /**
     * Adds text after the selection, and so replaces nothing.
     * @param {string} text
     */
    insert(text) {
      const { to } = view.state.selection.main;
      const insert = /[\w"]/.test(view.state.sliceDoc(Math.max(0, to - 1), to)) ? ` ${text}` : text;
      view.dispatch({ changes: { from: to, insert }, selection: { anchor: to + insert.length }, scrollIntoView: true });
      view.focus();
    },

    /** Returns the text and the selection as they are now, whatever is typed later. */
    take() {
      view.dispatch({ effects: setFault.of(cm.Decoration.none) });
      cm.closeCompletion(view);
      const { doc, selection } = view.state;
      const text = doc.toString();
      return {
        text,

        /**
         * @param {Scope} scope
         * @param {Dialect} dialect
         */
        statements(scope, dialect) {
          const { from, to, empty } = selection.main;
          if (scope === "all") return split(text, dialect);
          if (!empty) return split(text, dialect, from, to);
          const statement = statementAt(text, split(text, dialect), from);
          return statement ? [statement] : [];
        },

        /**
         * @param {number} at an index of the text
         * @returns {string} the place, in words
         */
        markFault(at) {
          if (view.state.doc === doc) {
            const [wrong] = /^(?:"[^"]*"|'[^']*'|[\p{L}\p{N}_$]+|.)?/u.exec(text.slice(at)) ?? [""];
            const [from, to] = wrong === "" ? [Math.max(0, at - 1), at] : [at, at + wrong.length];
            const marks = cm.Decoration.set(from < to ? cm.Decoration.mark({ tagName: "mark" }).range(from, to) : []);
            view.dispatch({ effects: [setFault.of(marks), cm.EditorView.scrollIntoView(at)] });
          }
          const line = doc.lineAt(at);
          return `line ${line.number}, column ${[...text.slice(line.from, at)].length + 1}`;
        },
      };
    },
  };
}
