// Bundles src into tag.min.js, which is committed so that go build needs no Node. With --check it only compares.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync, transformSync } from "esbuild";

process.chdir(import.meta.dirname);
const target = ["chrome111", "firefox113", "safari16.4"];
const styles = transformSync(readFileSync("src/tag.css", "utf8"), { loader: "css", minify: true, target }).code.trim();
const [{ text }] = buildSync({
  absWorkingDir: import.meta.dirname,
  entryPoints: ["src/main.js"],
  bundle: true,
  minify: true,
  target,
  define: { STYLES: JSON.stringify(styles) },
  write: false,
}).outputFiles;

if (!process.argv.includes("--check")) {
  writeFileSync("tag.min.js", text);
} else if (readFileSync("tag.min.js", "utf8") !== text) {
  console.error("internal/web/tag/tag.min.js is out of date; run: npm run build");
  process.exitCode = 1;
}
