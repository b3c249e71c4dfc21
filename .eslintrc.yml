root: true
extends: eslint:recommended
env: {es6: true}
parserOptions: {ecmaVersion: 2019}
rules:
  # The page's scripts are joined into one, and tsc checks the names that they share.
  no-undef: off
  no-unused-vars: [error, {vars: local}]
  eqeqeq: error
  indent: [error, tab, {ignoredNodes: [TemplateLiteral *]}]
  max-len: [error, {code: 120, tabWidth: 4}]
  no-eval: error
  no-restricted-properties: [error, {property: innerHTML}, {property: insertAdjacentHTML}]
  no-shadow: error
  no-var: error
  prefer-const: error
  quotes: [error, double]
  semi: error
