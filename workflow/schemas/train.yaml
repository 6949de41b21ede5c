type: object
additionalProperties: false
properties:
  pieces: {type: string, minLength: 1, default: "*"}
  level: {type: string, enum: [beat, measure], default: beat}
  labels: {type: string, enum: [triads, seen], default: triads}
  loss:
    type: string
    pattern: '^(numeral|symmetric_difference|.+:\w+)$'
    description: numeral, symmetric_difference or FILE.py:FUNCTION
    default: symmetric_difference
  search: {type: string, enum: [beam, exact], default: exact}
  directions: {type: string, enum: [coordinate, random, conjugate], default: conjugate}
  rounds: {type: integer, minimum: 1, maximum: 10000, default: 3}
  restarts: {type: integer, minimum: 1, maximum: 1000, default: 1}
  seed: {type: integer, minimum: 0, default: 0}
