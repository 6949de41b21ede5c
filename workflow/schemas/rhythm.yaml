type: object
additionalProperties: false
properties:
  corpus: {type: string, default: ""}  # The name of a corpus in the asap layout. With one, a tracker is fitted.
  epochs: {type: integer, minimum: 1, maximum: 10000, default: 52}
  rounds: {type: integer, minimum: 1, maximum: 100, default: 4}
  seed: {type: integer, minimum: 0, default: 0}
