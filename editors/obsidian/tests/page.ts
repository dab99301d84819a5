// Loads an installed plugin as Obsidian does: as CommonJS, with the modules that Obsidian and Node provide.
// The test adds its main.js to the page, wrapped in the function `runPlugin`.
import * as commands from "@codemirror/commands";
import { createConnection, files, traffic } from "./node";
import * as obsidian from "./obsidian";
import { vault, workspace } from "./workspace";

declare function runPlugin(module: object, require: (name: string) => unknown): void;

async function load(folder: string, platform: string, env: Record<string, string>): Promise<void> {
  const modules: Record<string, object> = {
    obsidian,
    "@codemirror/commands": commands,
    "node:fs/promises": files,
    "node:net": { createConnection },
    "node:os": { homedir: () => env.HOME },
    "node:process": { env, platform },
  };
  const module = { exports: { default: obsidian.Plugin } };
  runPlugin(module, (name) => modules[name]);
  const plugin = new module.exports.default(folder);
  Object.assign(window, { plugin });
  await plugin.onload();
}

Object.assign(window, { load, vault, workspace, traffic });
