type: object
additionalProperties: false
properties:
  enabled: {type: boolean, default: true}
  model: {type: string, minLength: 1, default: full}
  loss:
    type: string
    pattern: '^(numeral|symmetric_difference|.+:\w+)$'
    description: numeral, symmetric_difference or FILE.py:FUNCTION
    default: numeral
  seed: {type: integer, minimum: 0, default: 0}
  fine_tune: {type: boolean, default: false}
  learning_curve: {type: array, uniqueItems: true, items: {type: integer, minimum: 2}, default: []}
  fit_scorer: {type: boolean, default: false}
  epochs: {type: integer, minimum: 1, maximum: 10000, default: 20}
  favour: {type: array, items: {type: string}, default: []}
  weights: {type: object, additionalProperties: {type: number, exclusiveMinimum: 0, maximum: 100}}
  styles: {type: object, additionalProperties: {type: array, items: {type: string}}}
  exercises: {type: integer, minimum: 0, maximum: 100000, default: 0}
