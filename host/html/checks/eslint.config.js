import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script" },
    rules: {
      // The scripts share one scope, so it is tsc that checks names.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      curly: "error",
      eqeqeq: "error",
      "max-lines-per-function": ["error", 40],
      "no-var": "error",
      "prefer-const": "error",
      // A name from a target must never become markup.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" }],
    },
  },
];
