import obsidianmd from "eslint-plugin-obsidianmd";
import { defineConfig } from "eslint/config";

export default defineConfig([
  { ignores: ["build"] },
  ...obsidianmd.configs.recommended,
  { languageOptions: { parserOptions: { projectService: true } } },
  // The stand-in for Obsidian cannot call Obsidian's own functions.
  { files: ["tests/**"], rules: { "no-restricted-globals": "off", "obsidianmd/prefer-create-el": "off" } },
]);
