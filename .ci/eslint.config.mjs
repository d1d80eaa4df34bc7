import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { ignores: ["src/"], languageOptions: { globals: globals.node } },
  { files: ["packages/node/*.js"], languageOptions: { sourceType: "commonjs" } },
  { files: ["src/**/*.js", "tests/browser/*"], languageOptions: { globals: globals.browser } },
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script" } },
];
