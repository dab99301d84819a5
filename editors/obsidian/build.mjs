// Builds the plugin into the folder that is named, and the tests' stand-in for Obsidian into build/.
import { copyFile } from "node:fs/promises";
import { argv } from "node:process";
import { build } from "esbuild";

const folder = argv[2] ?? "build/plugin";

// Not minified, so that a person can read what is put in their vault.
await build({
  entryPoints: ["src/main.ts"],
  outdir: folder,
  bundle: true,
  format: "cjs",
  target: "es2022",
  charset: "utf8",
  external: ["obsidian", "@codemirror/*", "node:*"],
  banner: { js: "// Built from editors/obsidian by `make obsidian`. MIT licence." },
});
await copyFile("manifest.json", `${folder}/manifest.json`);
await build({ entryPoints: ["tests/page.ts"], outdir: "build", bundle: true });
await build({ entryPoints: ["tests/host.ts"], outdir: "build", format: "esm" });
