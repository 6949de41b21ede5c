type: object
additionalProperties: false
properties:
  test: {type: number, minimum: 0, maximum: 0.5, default: 0.2}
  validation: {type: number, minimum: 0, maximum: 0.5, default: 0.1}
  folds:
    type: integer
    description: 0, or from 2 to 1000 folds
    anyOf: [const: 0, {minimum: 2, maximum: 1000}]
    default: 0
  keep_duplicates: {type: boolean, default: false}
  seed: {type: integer, minimum: 0, default: 0}
