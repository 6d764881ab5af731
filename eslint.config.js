import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".cache/", "bundle/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { languageOptions: { globals: globals.browser } },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  { files: ["**/*worklet.js"], languageOptions: { globals: globals.audioWorklet } },
];
