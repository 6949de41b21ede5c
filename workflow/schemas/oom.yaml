type: object
additionalProperties: false
properties:
  enabled: {type: boolean, default: true}
  sources:
    type: array
    minItems: 1
    uniqueItems: true
    default:
      - {kind: paper}
      - {kind: clock}
      - {kind: hmm, symbols: 6, dim: 4}
      - {kind: random, symbols: 4, dim: 7}
    items:
      type: object
      additionalProperties: false
      required: [kind]
      description: paper alone, clock with an optional angle, hmm or random with symbols and dim, or file with a path
      oneOf:
        - {properties: {kind: {const: paper}}, maxProperties: 1}
        - {properties: {kind: {const: clock}}, propertyNames: {enum: [kind, angle]}}
        - properties: {kind: {enum: [hmm, random]}}
          required: [symbols, dim]
          propertyNames: {enum: [kind, symbols, dim, seed]}
        - {properties: {kind: {const: file}}, required: [path], maxProperties: 2}
      properties:
        kind: {type: string, enum: [paper, clock, hmm, random, file]}
        angle: {type: number, exclusiveMinimum: 0, maximum: 3}
        symbols: {type: integer, minimum: 2, maximum: 27}
        dim: {type: integer, minimum: 1, maximum: 64}
        seed: {type: integer, minimum: 0}
        path: {type: string, minLength: 1}
  learners:
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string, enum: [best, spectral, counting, baum_welch, ngram]}
    default: [best, spectral, counting, baum_welch, ngram]
  lengths: &lengths
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 200, maximum: 10000000}
    default: [1000, 5000, 25000]
  seeds: &seeds {type: integer, minimum: 1, maximum: 1000, default: 3}
  convergence:
    type: object
    additionalProperties: false
    properties:
      lengths:
        type: array
        minItems: 2
        uniqueItems: true
        items: {type: integer, minimum: 200, maximum: 100000000}
        default: [1000, 10000, 100000, 1000000]
      seeds: {type: integer, minimum: 1, maximum: 1000, default: 9}
  tracking:
    type: object
    additionalProperties: false
    properties:
      length: {type: integer, minimum: 1000, maximum: 10000000, default: 25000}
      half_lives: {type: array, uniqueItems: true, items: {type: integer, minimum: 10}, default: [300, 3000]}
      seeds: *seeds
  dimension:
    type: object
    additionalProperties: false
    properties:
      symbols: {type: integer, minimum: 2, maximum: 100, default: 6}
      dims:
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: integer, minimum: 1, maximum: 64}
        default: [2, 4, 8, 12]
      lengths: *lengths
      seeds: *seeds
  collections: {type: integer, minimum: 0, maximum: 100, default: 12}
