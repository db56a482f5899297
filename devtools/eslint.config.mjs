import js from "@eslint/js";
import globals from "globals";

const inBrowser = ["control/console/**/*.js"];

export default [
  js.configs.recommended,
  { ignores: inBrowser, languageOptions: { globals: globals.node } },
  { files: inBrowser, languageOptions: { globals: globals.browser, sourceType: "module" } },
];
