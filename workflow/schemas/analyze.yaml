type: object
additionalProperties: false
properties:
  folder: {type: [string, "null"], minLength: 1, default: null}
  model: {type: string, minLength: 1, default: full}
  level: {type: [string, "null"], enum: [onset, beat, measure, null], default: null}
  formats:
    type: array
    items: {type: string, enum: [tsv, json, romantext, musicxml, midi, html]}
    default: [tsv]
