// Bundles the editor's library into one file, and gathers the licences of the packages in it.

import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["bundle/codemirror.js"],
  outfile: "static/lib/codemirror.js",
  banner: { js: '// CodeMirror, built by "make console-bundle". Its licences are in LICENSES.txt, beside this file.' },
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const notices = [];
for (const folder of [...new Set(folders)].sort()) {
  /** @type {{name: string, version: string}} */
  const { name, version } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  notices.push(`${name} ${version}\n\n${await readFile(`${folder}/LICENSE`, "utf8")}`);
}
await writeFile("static/lib/LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n\n`));
