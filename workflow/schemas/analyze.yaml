type: object
additionalProperties: false
properties:
  folder: {type: [string, "null"], minLength: 1, default: null}
  table: {type: [string, "null"], minLength: 1, default: null}
  group_by: {type: string, minLength: 1, default: folder}
  shard_size: {type: integer, minimum: 1, default: 400}
  model: {type: string, minLength: 1, default: full}
  level: {type: [string, "null"], enum: [onset, beat, measure, null], default: null}
  formats:
    type: array
    items: {type: string, enum: [tsv, json, romantext, musicxml, midi, html, table, chart, lab, beats, dcml]}
    default: [tsv]
