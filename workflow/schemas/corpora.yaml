type: array
items:
  type: object
  additionalProperties: false
  description: exactly one of folder, git (with commit) and music21
  oneOf: [required: [folder], required: [git], required: [music21]]
  dependentRequired: {git: [commit], commit: [git]}
  properties:
    name:
      type: string
      pattern: '^\w[\w-]*$'
      description: a name of letters, digits, _ and -
    folder: {type: string, minLength: 1}
    git:
      type: string
      minLength: 1
      not: {pattern: '://[^/]*:[^/]*@'}
      description: a URL without a password, which the report would show (use git's credential helper)
    commit:
      type: string
      pattern: '^[0-9a-fA-F]{40}$'
      description: the 40 digits of a commit
    music21: {type: array, minItems: 1, items: {type: string}}
    layout: {type: string, enum: [pairs, when_in_rome, dcml, dilemmadata, pop909, asap], default: pairs}
    include: {type: array, items: {type: string}, default: []}
    exclude: {type: array, items: {type: string}, default: []}
    validation: {type: array, items: {type: string}, default: []}
    test: {type: array, items: {type: string}, default: []}
