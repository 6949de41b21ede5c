type: object
additionalProperties: false
properties:
  enabled: {type: boolean, default: false}
  training_pieces: {type: integer, minimum: 1, default: 11}
  methods:
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string, enum: [exact, beam, block]}
    default: [exact, beam, block]
  seed: {type: integer, minimum: 0, default: 0}
