// ESLint's and typescript-eslint's strict rules, and a ban on every way to turn text into markup.
import js from "@eslint/js";
import typescript from "typescript-eslint";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "createContextualFragment"];

export default typescript.config(js.configs.recommended, typescript.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: "error",
    "max-lines": ["error", 400],
    "max-lines-per-function": ["error", 90],
    "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property }))],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
